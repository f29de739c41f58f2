# Times run of a Ruby file; ../internal.h describes the arguments and reports.
module WickHarness
  ANSWER_SIZE = 20
  FOLDER, PATH, METRIC, _MODE, WARMUP, ITERATIONS, PROFILED = ARGV.slice!(0..)
  PID = Process.pid
  MAIN = TOPLEVEL_BINDING.receiver
  WRITING = File::WRONLY | File::APPEND | File::NONBLOCK
  CLOCK = METRIC == 'cpu-time' ? Process::CLOCK_PROCESS_CPUTIME_ID : Process::CLOCK_MONOTONIC

  class << self
    def tell(line)
      exit!(0) if Process.pid != PID # a child of the benchmark has returned from run
      File.open("#{FOLDER}/reports", WRITING, binmode: true) { |reports| reports.syswrite("#{line}\n") }
    end

    def ask(line)
      tell(line)
      File.open("#{FOLDER}/bell", WRITING) { |bell| bell.syswrite('.') }
      File.open("#{FOLDER}/answers") { |answers| answers.sysread(ANSWER_SIZE).to_i }
    end

    def announce(line)
      PROFILED == '1' ? ask(line) : tell(line)
    end

    def stop(line)
      tell(line.scrub.split.join(' '))
      exit(1)
    end

    def now
      Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
    end

    def jit
      return 'on' unless defined?(RubyVM) # JRuby and TruffleRuby

      jits = (RubyVM.constants & %i[YJIT ZJIT RJIT MJIT]).map { |name| RubyVM.const_get(name) }
      return 'none' if jits.empty?

      jits.any?(&:enabled?) ? 'on' : 'off'
    end

    def describe_runtime
      tell("runtime #{PID} #{jit} #{RUBY_ENGINE.capitalize} #{RUBY_ENGINE_VERSION}")
    end

    def compile_time
      RubyVM::YJIT.runtime_stats&.[](:compile_time_ns) if defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled?
    end

    def check_metric
      stop('refused Wick reads that phase from GraalPy alone') if METRIC == 'partial-evaluation-time'
      return if METRIC != 'compilation-time' || compile_time

      stop('refused only YJIT counts it, from Ruby 3.3 on; use such a Ruby, and add -- --yjit')
    end

    def timed
      Process.clock_gettime(CLOCK, :nanosecond) # brings its code back into the processor's caches
      start = Process.clock_gettime(CLOCK, :nanosecond)
      result = MAIN.__send__(:run)
      elapsed = Process.clock_gettime(CLOCK, :nanosecond) - start
      stop('failed run returns an enumerator, whose work would not be timed; consume it') if Enumerator === result
      elapsed
    end

    def measure
      compiled = compile_time if METRIC == 'compilation-time'
      elapsed = timed
      return compile_time - compiled if compiled

      METRIC == 'max-rss' ? ask('read') : elapsed
    end

    def iterate(count)
      count.to_i.times { tell("value #{measure}") }
    end

    def load_benchmark
      start = now
      load(PATH)
      elapsed = now - start
      stop('failed the file defines no run; add that method at its top level') unless MAIN.respond_to?(:run, true)
      describe_runtime
      check_metric
      tell("loaded #{elapsed}")
    end

    def main
      describe_runtime
      doing = 'loading'
      load_benchmark
      doing = 'run'
      iterate(WARMUP)
      announce('warm')
      iterate(ITERATIONS)
      ended = now
      describe_runtime
      announce("done #{ended}")
    rescue SystemExit
      raise
    rescue Interrupt
      exit(130)
    rescue Exception => e
      warn(e.full_message(highlight: false).lines.reject { |line| line.include?("from #{__FILE__}") }.join)
      stop("failed #{doing} raised #{e.class}: #{e.message.lines.first}")
    end
  end
end

WickHarness.main
