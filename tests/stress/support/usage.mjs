import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { orNothing } from '../../e2e/support/nodes.mjs';

/** What a process holds now. `memoryKb` is its own resident memory, without mapped files. */
export function usageOf(pid) {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  const field = (name) => Number(status.match(new RegExp(`^${name}:\\s+(\\d+)`, 'm'))[1]);
  return {
    memoryKb: field('RssAnon'),
    descriptors: readdirSync(`/proc/${pid}/fd`).length,
    threads: field('Threads'),
    mappings: readFileSync(`/proc/${pid}/maps`, 'utf8').split('\n').length - 1,
  };
}

/** How long the present threads of a process have waited for a core, in all. */
export function starvedMs(pid) {
  let total = 0;
  for (const tid of readdirSync(`/proc/${pid}/task`)) {
    try {
      total += Number(readFileSync(`/proc/${pid}/task/${tid}/schedstat`, 'utf8').split(' ')[1]);
    } catch (error) {
      if (!['ENOENT', 'ESRCH'].includes(error.code)) throw error;
    }
  }
  return total / 1e6;
}

/** What each descriptor of a process leads to. */
export function openFiles(pid) {
  const folder = `/proc/${pid}/fd`;
  return readdirSync(folder).map((fd) => orNothing(() => readlinkSync(`${folder}/${fd}`)));
}

/** A process and its descendants. */
export function family(pid) {
  const children = orNothing(() =>
    readdirSync(`/proc/${pid}/task`)
      .map((tid) => orNothing(() => readFileSync(`/proc/${pid}/task/${tid}/children`, 'utf8')))
      .join(' '),
  );
  return [pid, ...(children.match(/\d+/g) ?? []).flatMap(family)];
}

/** The letter by which the kernel gives a process's state, if it is still there. */
export function stateOf(pid) {
  return orNothing(() => readFileSync(`/proc/${pid}/status`, 'utf8')).match(/^State:\s+(\w)/m)?.[1];
}
