/** The worker's script, in gzip and then base64. rules.mk tells esbuild where it is. */
declare module 'layout-worker' {
  const script: string;
  export default script;
}
