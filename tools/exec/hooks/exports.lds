{
  global: ptxvm_hook_*;
  local: *;
};
