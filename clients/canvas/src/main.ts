import { fromBase64, readFile } from "./decode/file";
import { Recording } from "./model/recording";

async function summarise(base64: string): Promise<string> {
  const recording = new Recording();
  await readFile(fromBase64(base64), (batch) => recording.append(batch));
  return `${recording.sampleCount} samples of ${recording.threads.length} threads`;
}

const embedded = document.getElementById("wick-recording");
if (embedded) {
  summarise(embedded.textContent ?? "")
    .catch((error: Error) => error.message)
    .then((text) => document.getElementById("message")?.replaceChildren(text));
}
