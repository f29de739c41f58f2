// Types take up lines here that the compiled script lacks.
interface Options {
  rounds: number;
  seed: number;
}

function scramble(options: Options): number {
  let state: number = options.seed;
  for (let i = 0; i < options.rounds; i++) state = (state * 31 + i) | 0;
  return state;
}

for (let i = 0; i < 3; i++) scramble({ rounds: 2e7, seed: i });
