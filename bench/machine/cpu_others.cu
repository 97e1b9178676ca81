// A second sample in the dialect of cpu_suite.cu, of other kinds of work.

// case: stencil n=160 grid=5,20 block=32,8
KERNEL(stencil) {
  if (X == 0 || Y == 0 || X >= n - 1 || Y >= n - 1) return;
  for (int z = 1; z < n - 1; z++) {
    int i = (z * n + Y) * n + X;
    out[i] =
        in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n] - 5 * in[i];
  }
}

// case: naive n=384 grid=24,24 block=16,16
KERNEL(naive) {
  float sum = 0;
  for (int k = 0; k < n; k++) sum += in[Y * n + k] * in[(n + k) * n + X];
  out[Y * n + X] = sum;
}

// case: prefix n=0 grid=8192 block=256
KERNEL(prefix) {
  SHARED float s[2][256];
  int from = 0;
  s[0][TX] = in[X];
  for (int d = 1; d < 256; d *= 2, from ^= 1) {
    SYNC;
    s[from ^ 1][TX] = TX >= d ? s[from][TX] + s[from][TX - d] : s[from][TX];
  }
  out[X] = s[from][TX];
}

// case: bitonic n=0 grid=2048 block=256
KERNEL(bitonic) {
  SHARED float s[256];
  s[TX] = in[X];
  for (int k = 2; k <= 256; k *= 2)
    for (int j = k / 2; j; j /= 2) {
      SYNC;
      int other = TX ^ j;
      if (other > TX && (s[TX] > s[other]) == ((TX & k) == 0)) {
        float t = s[TX];
        s[TX] = s[other], s[other] = t;
      }
    }
  SYNC;
  out[X] = s[TX];
}

// case: kmeans n=32 grid=1024 block=128
KERNEL(kmeans) {
  float p[8], best = 1e30f;
  int nearest = 0;
  UNROLL for (int d = 0; d < 8; d++) p[d] = in[X * 8 + d];
  for (int c = 0; c < n; c++) {
    float sum = 0;
    UNROLL for (int d = 0; d < 8; d++) sum += (p[d] - in[c * 8 + d]) * (p[d] - in[c * 8 + d]);
    if (sum < best) best = sum, nearest = c;
  }
  out[X] = nearest + 1;
}

// case: search n=65536 grid=2048 block=256
KERNEL(search) {
  int low = 0, high = n;
  while (low < high) {
    int middle = (low + high) / 2;
    if (middle + in[middle] < in[X] * n)
      low = middle + 1;
    else
      high = middle;
  }
  out[X] = low;
}

// case: insertion n=16 grid=512 block=128
KERNEL(insertion) {
  float kept[32];
  for (int i = 0; i < n; i++) {
    float v = in[i * 65536 + X];
    int j = i;
    for (; j > 0 && kept[j - 1] > v; j--) kept[j] = kept[j - 1];
    kept[j] = v;
  }
  out[X] = kept[n / 2];
}

// case: doubles n=32 grid=2048 block=256
KERNEL(doubles) {
  double x = in[X], v = 0;
  for (int i = 0; i < n; i++) v += 0.01 * (1 - x * x * x) / (1 + x * x), x += 0.1 * v;
  out[X] = x + sqrt(x + 1);
}

// case: waves n=0 grid=4096 block=256
KERNEL(waves) {
  float x = 20 * in[X];
  out[X] = 3 + sinf(x) * cosf(0.5f * x) + tanhf(x - 10);
}

// case: indices n=37 grid=8192 block=256
KERNEL(indices) {
  int a = X % n, b = X / n % (n + 4), c = X / n / (n + 4);
  out[X] = in[(c * n + a) * (n + 4) + b];
}

// case: random_walk n=32 grid=1024 block=256
KERNEL(random_walk) {
  unsigned long s = X * 0x9E3779B97F4A7C15UL + 1;
  int hits = 1;
  for (int i = 0; i < n; i++) {
    s = s * 6364136223846793005UL + 1442695040888963407UL;
    float x = (s >> 40) / 16777216.f, y = (s >> 16 & 0xFFFFFF) / 16777216.f;
    hits += x * x + y * y < 1;
  }
  out[X] = hits;
}

// case: life n=2048 grid=128,128 block=16,16
KERNEL(life) {
  GLOBAL const unsigned char *cells = (GLOBAL const unsigned char *)in;
  int count = 0;
  for (int dy = -1; dy <= 1; dy++)
    for (int dx = -1; dx <= 1; dx++) count += cells[(Y + dy + n) % n * n + (X + dx + n) % n] & 1;
  out[Y * n + X] = count == 3 || (count == 4 && cells[Y * n + X] & 1);
}

// case: matvec n=2048 grid=16 block=128
KERNEL(matvec) {
  float sum = 0;
  for (int k = 0; k < n; k++) sum += in[X * n + k] * in[k];
  out[X] = sum;
}

// case: bilinear n=1024 grid=64,64 block=16,16
KERNEL(bilinear) {
  float u = 0.6f * X + 0.3f * Y, v = 0.6f * Y - 0.3f * X + 320;
  int i = (int)u, j = (int)v;
  float a = u - i, b = v - j;
  GLOBAL const float *p = in + j * n + i;
  out[Y * n + X] = (1 - b) * ((1 - a) * p[0] + a * p[1]) + b * ((1 - a) * p[n] + a * p[n + 1]);
}

// case: collatz n=0 grid=512 block=256
KERNEL(collatz) {
  int steps = 0;
  for (unsigned long v = X + 2; v != 1; steps++) v = v & 1 ? 3 * v + 1 : v / 2;
  out[X] = steps;
}

// case: stride n=4194304 grid=64 block=256
KERNEL(stride) {
  for (int i = X; i < n; i += 64 * 256) out[i] = fmaxf(in[i] - 0.5f, 0.1f * in[i]);
}
