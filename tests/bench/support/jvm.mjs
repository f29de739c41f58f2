// For jobs that run tests/workloads/java/Steady.java.

const WINDOW_SECONDS = 0.1;
const MOST_WINDOWS = 600;

/** Waits until the JVM has had so much CPU time, and its compilers have gone quiet. */
export async function warmUp(job, cpuSeconds = 0) {
  for (let turn = 0, quiet = 0, had = 0; turn < MOST_WINDOWS; turn++) {
    const { compiling, running } = JSON.parse(await job.ask(WINDOW_SECONDS));
    quiet = compiling ? 0 : quiet + 1;
    had += running * WINDOW_SECONDS;
    if (quiet >= 2 && had >= cpuSeconds) return;
  }
}
