/* Programs that were linked with NVIDIA's library ask for its symbols under this version. */
libcudart.so.12 {
  global: cuda*; __cuda*;
  local: *;
};
