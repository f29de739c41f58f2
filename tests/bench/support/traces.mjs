// Writes large traces in the shapes that real ones have. Each returns how many calls or samples.
import { closeSync, openSync, writeSync } from 'node:fs';

function writeTrace(path, bytes, nextEvents) {
  const file = openSync(path, 'w');
  let written = writeSync(file, '{"traceEvents":[\n');
  while (written < bytes) written += writeSync(file, `${nextEvents().join(',\n')},\n`);
  writeSync(file, '{"ph":"M","name":"process_name","pid":1,"tid":0,"args":{"name":"job"}}]}\n');
  closeSync(file);
}

function seeded() {
  let state = 1;
  return (limit) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
}

/** Nested complete events with arguments, as PyTorch writes them. `padding` adds only text. */
export function writeCallTrace(path, bytes, padding = 0) {
  const below = seeded();
  const note = padding ? `, "Note": "${'x'.repeat(padding)}"` : '';
  let [now, calls] = [1e9, 0];
  const call = (events, depth, tid) => {
    const [start, name] = [now, `aten::op_${depth}_${below(depth < 4 ? 2 : 12)}`];
    now += 1 + below(9000) / 1000;
    for (let callees = depth < 6 ? 1 + below(3) : 0; callees > 0; callees--) {
      call(events, depth + 1, tid);
      now += 1;
    }
    calls++;
    events.push(
      `{"ph": "X", "cat": "cpu_op", "name": "${name}", "pid": 1, "tid": ${tid}, ` +
        `"ts": ${start.toFixed(3)}, "dur": ${(now - start).toFixed(3)}, "args": {"Sequence ` +
        `number": ${below(4)}, "Fwd thread id": 0, "Input type": ["float", "float"], ` +
        `"Input Dims": [[64, 256], [256, 10]], "Record function id": 0${note}}}`,
    );
    return events;
  };
  writeTrace(path, bytes, () => call([], 0, 1 + below(4)));
  return calls;
}

/** A CPU profile in chunks among the browser's other events, as DevTools saves it. */
export function writeProfiledTrace(path, bytes) {
  const below = seeded();
  const header = { cat: 'disabled-by-default-v8.cpu_profiler', id: '0x1', ph: 'P', pid: 1, tid: 1 };
  const nodes = Array.from({ length: 2000 }, (_, index) => ({
    id: index + 1,
    parent: index ? 1 + below(index) : undefined,
    callFrame: { functionName: index ? `f${index}` : '(root)', url: '', scriptId: 0 },
  }));
  let [ts, samples] = [1e9, 0];
  writeTrace(path, bytes, () => {
    const events = [];
    if (!samples)
      events.push({ ...header, name: 'Profile', ts, args: { data: { startTime: ts } } });
    const hundred = (make) => Array.from({ length: 100 }, make);
    const cpuProfile = {
      nodes: samples ? undefined : nodes,
      samples: hundred(() => 2 + below(nodes.length - 1)),
    };
    const data = { cpuProfile, timeDeltas: hundred(() => 100 + below(50)) };
    events.push({ ...header, name: 'ProfileChunk', ts, args: { data } });
    samples += 100;
    const others = hundred(() => {
      ts += 125;
      const args = { data: { frame: 'A1B2C3D4E5F60718293A4B5C6D7E8F90', timerId: below(1000) } };
      const names = { cat: 'devtools.timeline', name: 'TimerFire', ph: 'X' };
      return { args, ...names, dur: 90, pid: 1, tdur: 88, tid: 1, ts, tts: ts - 1e9 };
    });
    return [...events, ...others].map((event) => JSON.stringify(event));
  });
  return samples;
}
