# The two changes that the emulator makes to the library's sources. Both keep their line numbers.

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

# __launch_bounds__(threads, ...) becomes a check at the start of the kernel.
/__launch_bounds__/ {
  :signature
  /\{$/! {
    N
    b signature
  }
  s/__launch_bounds__\((\w+)(,([^()]|\([^()]*\))*)?\)(.*)/\4 emulator::require_threads_at_most(\1);/
}
