// Turns an image from BGR, as cameras and OpenCV give it, to RGB and to grey, with a thread for
// each pixel. It writes rgb.ppm and grey.pgm. The image is a gradient, or a file of raw pixels:
//
//   ffmpeg -i photo.jpg -s 640x480 -pix_fmt bgr24 -f rawvideo photo.bgr
//   ptxvm exec ./image photo.bgr 640 480
#include <vector>

#include "check.cuh"

// The device pads each row, so that all start at an aligned address.
template <class Pixel> struct image {
  Pixel *pixels;
  size_t pitch; // In bytes.
  int width, height;

  __device__ Pixel &at(int x, int y) { return ((Pixel *)((char *)pixels + y * pitch))[x]; }
};

__global__ void convert(image<uchar3> bgr, image<uchar3> rgb, image<unsigned char> grey) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= bgr.width || y >= bgr.height) return;
  const auto [blue, green, red] = bgr.at(x, y);
  rgb.at(x, y) = {red, green, blue};
  grey.at(x, y) = (299 * red + 587 * green + 114 * blue + 500) / 1000; // BT.601's weights.
}

template <class Pixel> static image<Pixel> allocate(int width, int height) {
  image<Pixel> made = {nullptr, 0, width, height};
  CHECK(cudaMallocPitch(&made.pixels, &made.pitch, width * sizeof(Pixel), height));
  return made;
}

static void fail(const char *problem, const char *path) {
  fprintf(stderr, "%s %s\n", problem, path);
  exit(1);
}

static void load(image<uchar3> into, const char *path) {
  const size_t width = into.width, height = into.height, row = width * sizeof(uchar3);
  std::vector<uchar3> host(width * height);
  if (path) {
    FILE *file = fopen(path, "rb");
    if (!file || fread(host.data(), row, height, file) != height) fail("too few pixels in", path);
    fclose(file);
  } else {
    for (size_t i = 0; i < host.size(); i++) host[i] = make_uchar3(i % width, i / width, 200);
  }
  CHECK(cudaMemcpy2D(into.pixels, into.pitch, host.data(), row, row, height, cudaMemcpyDefault));
}

template <class Pixel> static void save(image<Pixel> from, const char *format, const char *path) {
  const size_t height = from.height, row = from.width * sizeof(Pixel);
  std::vector<char> host(row * height);
  CHECK(cudaMemcpy2D(host.data(), row, from.pixels, from.pitch, row, height, cudaMemcpyDefault));
  FILE *file = fopen(path, "wb");
  if (!file) fail("cannot create", path);
  fprintf(file, "%s\n%d %d\n255\n", format, from.width, from.height);
  if (fwrite(host.data(), row, height, file) != height || fclose(file)) fail("cannot write", path);
  printf("wrote %s\n", path);
}

int main(int argc, char **argv) {
  const bool has_file = argc == 4;
  const int width = has_file ? atoi(argv[2]) : 250, height = has_file ? atoi(argv[3]) : 150;
  if ((argc != 1 && !has_file) || width < 1 || height < 1)
    fail("usage:", "image [FILE WIDTH HEIGHT]");
  auto bgr = allocate<uchar3>(width, height), rgb = allocate<uchar3>(width, height);
  auto grey = allocate<unsigned char>(width, height);
  load(bgr, has_file ? argv[1] : nullptr);

  const dim3 block(32, 8), grid((width + 31) / 32, (height + 7) / 8);
  convert<<<grid, block>>>(bgr, rgb, grey);
  CHECK(cudaGetLastError());

  save(rgb, "P6", "rgb.ppm");
  save(grey, "P5", "grey.pgm");
  CHECK(cudaFree(bgr.pixels));
  CHECK(cudaFree(rgb.pixels));
  CHECK(cudaFree(grey.pixels));
}
