// Lays out graphs off the page's thread. The build makes this a script of its own, with dagre.

import { type LayoutRequest, layOutNodes } from '../layout/node-layout';

addEventListener('message', ({ data }: MessageEvent<LayoutRequest>) => {
  postMessage(layOutNodes(data, (share) => postMessage(share)));
});
