import { startReady } from '../../e2e/support/native.mjs';
import { CORES, pinnedTo } from './machine.mjs';

/** Starts a native workload on the target's core. */
export function startNative(t, command) {
  return startReady(t, [...pinnedTo(CORES.target), ...command]);
}
