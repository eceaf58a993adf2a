# The one change that the emulator makes to the library's sources, keeping their line numbers:
#   __shared__ float a[8], b;
# becomes
#   struct a_shared { float a[8], b; }; auto& [a, b] = emulator::shared_variables<a_shared>();
/^ *__shared__ / {
  s|; *//.*|;|
  h
  s/\[[^]]*\]//g
  s/^.*[^,] ((\w+)(, \w+)*);$/\2_shared \1/
  G
  s/^(\w+) (.*)\n *__shared__ (.*)/struct \1 { \3 }; auto\& [\2] = emulator::shared_variables<\1>();/
}
