// Reads and writes pictures through libpng, which reports a failure by a long jump.
#include "tools/arrays/picture.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <png.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/mem.h"
#include "runtime/kernels/array.h"

#define MOST_PICTURE_BYTES (UINT64_C(4) << 30) // A picture is held whole.

enum { SIGNATURE_BYTES = 8, MOST_CHANNELS = 4 };

bool picture_is_named(const char *path) {
  const char *extension = strrchr(path, '.');
  return extension && strcasecmp(extension, ".png") == 0;
}

bool picture_is_at(const char *path) {
  struct stat info;
  png_byte start[SIGNATURE_BYTES] = {0};
  FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rbe") : NULL;
  const bool has_start = file && fread(start, sizeof start, 1, file) == 1;
  if (file) fclose(file);
  if (has_start && png_sig_cmp(start, 0, sizeof start) == 0) return true;
  return picture_is_named(path) && memcmp(start, "\x93NUMPY", 6) != 0;
}

static void fail(png_structp png, png_const_charp message) {
  error_record(PTXVM_ERROR_BAD_FORMAT, "it is not a sound PNG picture: %s", message);
  png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) { (void)png, (void)message; }

static void read_bytes(png_structp png, png_bytep data, size_t size) {
  if (fread(data, 1, size, png_get_io_ptr(png)) != size) png_error(png, "it is cut short");
}

static ptxvm_status decode(png_structp png, png_infop info, npy_header *header, char **pixels) {
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, info);
  const uint64_t height = png_get_image_height(png, info), width = png_get_image_width(png, info);
  const bool has_palette = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE;
  const bool is_deep = png_get_bit_depth(png, info) == 16;
  const uint64_t most_pixel_bytes =
      has_palette ? MOST_CHANNELS : png_get_channels(png, info) << is_deep;
  if (height * width > MOST_PICTURE_BYTES / most_pixel_bytes)
    return error_set(PTXVM_ERROR_LIMIT,
                     "its %" PRIu64 " x %" PRIu64 " pixels are past the limit of 4 GiB", width,
                     height);
  if (has_palette)
    png_set_palette_to_rgb(png);
  else if (png_get_bit_depth(png, info) < 8)
    png_set_expand_gray_1_2_4_to_8(png);
  png_set_swap(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const uint64_t channels = png_get_channels(png, info), row_bytes = png_get_rowbytes(png, info);
  *header = (npy_header){.dtype = is_deep ? PTXVM_DTYPE_U16 : PTXVM_DTYPE_U8,
                         .rank = channels > 1 ? 3 : 2,
                         .shape = {height, width, channels > 1 ? channels : 0}};
  *pixels = mem_calloc(height, row_bytes);
  if (!*pixels) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (int pass = 0; pass < passes; pass++)
    for (uint64_t row = 0; row < height; row++)
      png_read_row(png, (png_bytep)*pixels + row * row_bytes, NULL);
  png_read_end(png, NULL);
  return PTXVM_OK;
}

static ptxvm_status try_decode(png_structp png, png_infop info, npy_header *header, char **pixels) {
  if (setjmp(png_jmpbuf(png))) return error_current_status();
  return decode(png, info, header, pixels);
}

ptxvm_status picture_read(const char *path, npy_header *header, char **pixels) {
  FILE *file = fopen(path, "rbe");
  if (!file) return error_from_errno(errno, "cannot open %s", path);
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, fail, ignore_warning);
  png_infop info = png_create_info_struct(png);
  png_set_read_fn(png, file, read_bytes);
  const ptxvm_status status = info ? try_decode(png, info, header, pixels) : error_no_memory();
  png_destroy_read_struct(&png, &info, NULL);
  fclose(file);
  return status == PTXVM_OK ? status : error_prefix("%s", path);
}

static uint64_t channels_of(const npy_header *header) {
  return header->rank == 3 ? header->shape[2] : 1;
}

ptxvm_status picture_check(const char *path, const npy_header *header) {
  char shape[SHAPE_TEXT_BYTES];
  if (header->rank < 2 || header->rank > 3 || channels_of(header) > MOST_CHANNELS ||
      npy_count(header) == 0)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "%s: a picture's shape is (height, width) or (height, width, 1 to 4), not %s",
                     path, shape_text(header->rank, header->shape, shape));
  if (dtype_kind_of(header->dtype) == DTYPE_KIND_COMPLEX)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s: a picture cannot hold complex numbers",
                     path);
  if (npy_count(header) > MOST_PICTURE_BYTES / npy_element_size(header) ||
      (header->shape[0] | header->shape[1]) > PNG_UINT_31_MAX)
    return error_set(PTXVM_ERROR_LIMIT, "%s: the picture is past the limit of 4 GiB", path);
  return PTXVM_OK;
}

static void write_bytes(png_structp png, png_bytep data, size_t size) {
  if (output_write(png_get_io_ptr(png), data, size) != PTXVM_OK) png_longjmp(png, 1);
}

static void flush_nothing(png_structp png) { (void)png; }

static void convert_row(const npy_header *header, const char *values, ptxvm_dtype samples,
                        png_bytep row) {
  const uint64_t count = header->shape[1] * channels_of(header);
  const size_t size = ptxvm_dtype_size(header->dtype), sample_size = ptxvm_dtype_size(samples);
  const double scale = header->dtype == PTXVM_DTYPE_BOOL ? UINT16_MAX : 1;
  if (header->dtype == samples) memcpy(row, values, count * size);
  for (uint64_t i = 0; header->dtype != samples && i < count; i++)
    dtype_store(samples, row + i * sample_size,
                nearbyint(scale * dtype_load(header->dtype, values + i * size)));
}

static ptxvm_status encode(png_structp png, png_infop info, const npy_header *header,
                           const char *values, ptxvm_dtype samples, png_bytep row) {
  static const int colours[MOST_CHANNELS] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                             PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  if (setjmp(png_jmpbuf(png))) return error_current_status();
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(png, info, (png_uint_32)header->shape[1], (png_uint_32)header->shape[0],
               8 * (int)ptxvm_dtype_size(samples), colours[channels_of(header) - 1],
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  png_set_swap(png);
  const uint64_t pitch = header->shape[1] * channels_of(header) * ptxvm_dtype_size(header->dtype);
  for (uint64_t y = 0; y < header->shape[0]; y++) {
    convert_row(header, values + y * pitch, samples, row);
    png_write_row(png, row);
  }
  png_write_end(png, info);
  return PTXVM_OK;
}

ptxvm_status picture_write(output_file *file, const npy_header *header, const char *values,
                           bool is_deep) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, fail, ignore_warning);
  png_infop info = png_create_info_struct(png);
  png_bytep row = mem_calloc(header->shape[1] * channels_of(header), sizeof(uint16_t));
  if (png) png_set_write_fn(png, file, write_bytes, flush_nothing);
  const ptxvm_status status = info && row ? encode(png, info, header, values,
                                                   is_deep ? PTXVM_DTYPE_U16 : PTXVM_DTYPE_U8, row)
                                          : error_no_memory();
  png_destroy_write_struct(&png, &info);
  mem_free(row);
  return status;
}
