// The geometry of cube maps.
#include "vm/texture/cube.h"

#include "vm/ops/special_unit.h"

// For each face, the axes along which x and y run, counted from 1 and negative where they run back.
static const int8_t face_axes[CUBE_FACES][2] = {{-3, -2}, {3, -2}, {1, 3},
                                                {1, -3},  {1, -2}, {-1, -2}};

static int axis_of(int8_t signed_axis) {
  return (signed_axis < 0 ? -signed_axis : signed_axis) - 1;
}

// A NaN's is less than any.
static float length_of(float side) { return side != side ? -1 : fabsf(side); }

// For numbers only, which spares a call.
static float greater_of(float a, float b) { return a > b ? a : b; }

// Scales a direction so that its longest side is about 1, as the compiler does before the unit.
static int32_t normalize(const float direction[3], float scaled[3]) {
  const float scale = unit_rcp(greater_of(
      greater_of(length_of(direction[0]), length_of(direction[1])), length_of(direction[2])));
  int major = 0;
  float longest = -1;
  for (int axis = 0; axis < 3; axis++) {
    const float side = unit_is_zero(direction[axis] * scale) ? 0 : direction[axis] * scale;
    scaled[axis] = side == side ? side : 0;
    if (length_of(side) >= longest) major = axis;
    longest = greater_of(longest, length_of(side));
  }
  return 2 * major + (scaled[major] < 0);
}

int32_t cube_project(const float direction[3], double place[2]) {
  float scaled[3];
  const int32_t face = normalize(direction, scaled);
  for (int i = 0; i < 2; i++) {
    const double side = greater_of(-greater_of(-scaled[axis_of(face_axes[face][i])], -2), -2);
    place[i] = floor((face_axes[face][i] < 0 ? -side : side) * 0x1p30) * 0x1p-31 + 0.5;
  }
  return face;
}

// The unit is shown the neighbouring directions. One on another face is unfolded onto this one.
void cube_slopes(const float direction[3], float slopes[2][3]) {
  float here[3];
  const int major = normalize(direction, here) / 2;
  for (int i = 0; i < 2; i++) {
    float there[3];
    for (int axis = 0; axis < 3; axis++) there[axis] = direction[axis] + slopes[i][axis];
    const int next = normalize(there, there) / 2;
    if (next != major) there[next] += copysignf(fabsf(there[major] - here[major]), there[next]);
    for (int side = 0; side < 2; side++) {
      const int axis = (major + 1 + side) % 3;
      slopes[i][side] = (there[axis] - here[axis]) / 2;
    }
    slopes[i][2] = 0;
  }
}

// It counts half texels from the cube's centre, where a face lies at `size`.
void cube_cross_edge(int32_t size, int32_t at[3]) {
  int32_t point[3];
  int32_t face = at[2];
  point[face / 2] = face % 2 != 0 ? 1 - size : size - 1;
  for (int i = 0; i < 2; i++) {
    const int axis = axis_of(face_axes[at[2]][i]);
    point[axis] = (2 * at[i] + 1 - size) * (face_axes[at[2]][i] < 0 ? -1 : 1);
    if (at[i] < 0 || at[i] >= size) face = 2 * axis + (point[axis] < 0);
  }
  for (int i = 0; i < 2; i++) {
    const int32_t side = point[axis_of(face_axes[face][i])];
    at[i] = ((face_axes[face][i] < 0 ? -side : side) + size - 1) / 2;
  }
  at[2] = face;
}
