# Counts the primes up to 600,000.
LIMIT = 600_000

def count_primes(limit)
  composite = Array.new(limit + 1, false)
  (2..limit).count do |number|
    next false if composite[number]

    (number * number).step(limit, number) { |multiple| composite[multiple] = true }
    true
  end
end

def run
  count = count_primes(LIMIT)
  raise "counted #{count} primes" unless count == 49_098

  count
end
