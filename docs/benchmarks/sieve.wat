;; Counts the primes up to 600,000. Build it with: wat2wasm --debug-names sieve.wat
(module
  ;; The byte at each number says whether it is composite.
  (memory (export "memory") 10)

  (func $strike_multiples (param $prime i32) (param $limit i32) (local $multiple i32)
    (if (i32.gt_u (local.get $prime) (i32.div_u (local.get $limit) (local.get $prime)))
      (then return))
    (local.set $multiple (i32.mul (local.get $prime) (local.get $prime)))
    (loop $next
      (i32.store8 (local.get $multiple) (i32.const 1))
      (local.set $multiple (i32.add (local.get $multiple) (local.get $prime)))
      (br_if $next (i32.le_u (local.get $multiple) (local.get $limit)))))

  (func $count_primes (param $limit i32) (result i32) (local $number i32) (local $count i32)
    (memory.fill (i32.const 0) (i32.const 0) (i32.add (local.get $limit) (i32.const 1)))
    (local.set $number (i32.const 2))
    (loop $next
      (if (i32.eqz (i32.load8_u (local.get $number)))
        (then
          (local.set $count (i32.add (local.get $count) (i32.const 1)))
          (call $strike_multiples (local.get $number) (local.get $limit))))
      (local.set $number (i32.add (local.get $number) (i32.const 1)))
      (br_if $next (i32.le_u (local.get $number) (local.get $limit))))
    (local.get $count))

  (func $run (export "run") (result i32) (local $count i32)
    (local.set $count (call $count_primes (i32.const 600000)))
    (if (i32.ne (local.get $count) (i32.const 49098)) (then unreachable))
    (local.get $count)))
