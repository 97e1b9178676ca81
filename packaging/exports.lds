{
  global: ptxvm_*;
  local: *;
};
