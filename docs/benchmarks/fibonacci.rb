# Finds the 27th Fibonacci number by recursion.
def fibonacci(n)
  n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)
end

def run
  number = fibonacci(27)
  raise "found #{number}" unless number == 196_418

  number
end
