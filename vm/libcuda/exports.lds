{
  global:
    cu[A-Z]*;
    ptxvm_machine_extras;
  local:
    *;
};
