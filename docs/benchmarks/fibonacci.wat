;; Finds the 27th Fibonacci number by recursion. Build it with: wat2wasm --debug-names fibonacci.wat
(module
  (func $fibonacci (param $n i32) (result i32)
    (if (result i32) (i32.lt_u (local.get $n) (i32.const 2))
      (then (local.get $n))
      (else (i32.add
        (call $fibonacci (i32.sub (local.get $n) (i32.const 1)))
        (call $fibonacci (i32.sub (local.get $n) (i32.const 2)))))))

  (func $run (export "run") (result i32) (local $number i32)
    (local.set $number (call $fibonacci (i32.const 27)))
    (if (i32.ne (local.get $number) (i32.const 196418)) (then unreachable))
    (local.get $number)))
