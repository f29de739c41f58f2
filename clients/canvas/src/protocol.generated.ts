// Generated from schemas/ by `make generate-protocol`. Do not edit.

/** Identifies a breakpoint. */
export type DebuggerBreakpointId = string;

/** Identifies a frame until its process resumes. */
export type DebuggerCallFrameId = string;

/** A line of a file. */
export interface DebuggerLocation {
  /** The file. */
  scriptId: RuntimeScriptId;
  /** From 0. */
  lineNumber: number;
  /** Ignored, and 0 in results. */
  columnNumber?: number;
}

/** A line that matches. */
export interface DebuggerSearchMatch {
  /** From 0. */
  lineNumber: number;
  /** Without its end. */
  lineContent: string;
}

/** Variables that a frame sees. */
export interface DebuggerScope {
  /** `module` is a namespace. */
  type: "block" | "local" | "closure" | "module" | "global";
  /** Of the function or namespace. */
  name?: string;
  /** Its properties are the variables. */
  object: RuntimeRemoteObject;
}

/** A frame of a paused thread. */
export interface DebuggerCallFrame {
  /** For evaluating in it. */
  callFrameId: DebuggerCallFrameId;
  /** Its function. */
  functionName: string;
  /** Where it is. */
  location: DebuggerLocation;
  /** As in `scriptParsed`. */
  url: string;
  /** Innermost first. */
  scopeChain: DebuggerScope[];
  /** Always true: `restartFrame` gives the reason if it cannot. */
  canBeRestarted: boolean;
}

/** The weight of one line. */
export interface ProfilerPositionTickInfo {
  /** From 1. */
  line: number;
  /** Its part of the node's hit count. */
  ticks: number;
}

/** One function on one call path. */
export interface ProfilerProfileNode {
  /** Unique in the profile. */
  id: number;
  /** The function. */
  callFrame: RuntimeCallFrame;
  /** Samples that ended here. */
  hitCount?: number;
  /** Ids of the nodes that it called. */
  children?: number[];
  /** Its own weight by line. */
  positionTicks?: ProfilerPositionTickInfo[];
}

/** What a `.cpuprofile` file holds. */
export interface ProfilerProfile {
  /** The root comes first. */
  nodes: ProfilerProfileNode[];
  /** Microseconds. */
  startTime: number;
  /** Microseconds. */
  endTime: number;
  /** The node of each sample. */
  samples?: number[];
  /** Microseconds from each sample's predecessor, or from `startTime`. */
  timeDeltas?: number[];
}

/** A part of a script, in UTF-16 units. */
export interface ProfilerCoverageRange {
  /** Its first. */
  startOffset: number;
  /** The one after its last. */
  endOffset: number;
  /** How often it has run. */
  count: number;
}

/** A function's ranges. */
export interface ProfilerFunctionCoverage {
  /** Empty for a file's top level. */
  functionName: string;
  /** The whole function, and then its blocks. */
  ranges: ProfilerCoverageRange[];
  /** Whether blocks were counted. */
  isBlockCoverage: boolean;
}

/** A file's functions. */
export interface ProfilerScriptCoverage {
  /** The file. */
  scriptId: RuntimeScriptId;
  /** Its address. */
  url: string;
  /** Those that have run, and those inside them. */
  functions: ProfilerFunctionCoverage[];
}

/** One type. */
export interface ProfilerTypeObject {
  /** Such as `list[int]`. A class is qualified by its module. */
  name: string;
}

/** The types of one parameter or return value. */
export interface ProfilerTypeProfileEntry {
  /** Just past the parameter's name, or for a return value past the function's last token. It counts UTF-16 units of the text that `Debugger.getScriptSource` returns. */
  offset: number;
  /** Most frequent first. */
  types: ProfilerTypeObject[];
}

/** The types of one file. */
export interface ProfilerScriptTypeProfile {
  /** As in `Debugger.scriptParsed`. */
  scriptId: RuntimeScriptId;
  /** Likewise. */
  url: string;
  /** By rising offset. */
  entries: ProfilerTypeProfileEntry[];
}

/** A function whose types or counts have no offsets, because its source is missing or has changed. */
export interface ProfilerOmittedFunction {
  /** Qualified, except in coverage. */
  functionName: string;
  /** Of its file. */
  url: string;
  /** Of the definition when it was compiled, from 1. */
  line: number;
  /** One line. */
  reason: string;
}

/** Identifies a source file; `0` is no file. */
export type RuntimeScriptId = string;

/** Identifies a context. */
export type RuntimeExecutionContextId = number;

/** A function. */
export interface RuntimeCallFrame {
  /** Qualified. */
  functionName: string;
  /** Its file. */
  scriptId: RuntimeScriptId;
  /** As in `Debugger.scriptParsed`. */
  url: string;
  /** Of the definition, from 0; -1 if unknown. */
  lineNumber: number;
  /** From 0; -1 if unknown. */
  columnNumber: number;
}

/** One context stands for all targets. */
export interface RuntimeExecutionContextDescription {
  /** Always 1. */
  id: RuntimeExecutionContextId;
  /** Empty. */
  origin: string;
  /** The daemon's title. */
  name: string;
  /** Identifies this daemon. */
  uniqueId: string;
  /** Marks it as the default context. */
  auxData?: Record<string, unknown>;
}

/** Identifies a scope or a value that has members, until its process next resumes. */
export type RuntimeRemoteObjectId = string;

/** A value of the target. */
export interface RuntimeRemoteObject {
  /** The nearest JavaScript type. */
  type: "object" | "string" | "number" | "bigint" | "boolean";
  /** For the language's null. */
  subtype?: "null";
  /** Its type in the target's language. */
  className?: string;
  /** Of a string, number or boolean. A long string is cut short. */
  value?: unknown;
  /** A number that JSON cannot hold. */
  unserializableValue?: string;
  /** As the language would print it; absent for a string. */
  description?: string;
  /** If it has members. */
  objectId?: RuntimeRemoteObjectId;
}

/** A member. */
export interface RuntimePropertyDescriptor {
  /** `…` stands for the rest of a list of more than 1,000. */
  name: string;
  /** Its value. */
  value: RuntimeRemoteObject;
  /** Always true. */
  writable: boolean;
  /** Always true. */
  configurable: boolean;
  /** Always true. */
  enumerable: boolean;
  /** Always true. */
  isOwn: boolean;
}

/** A value, given in one of three ways. */
export interface RuntimeCallArgument {
  /** A JSON literal. */
  value?: unknown;
  /** As in a `RemoteObject`. */
  unserializableValue?: string;
  /** A value of the same process. */
  objectId?: RuntimeRemoteObjectId;
}

/** What an evaluation threw. */
export interface RuntimeExceptionDetails {
  /** Always 1. */
  exceptionId: number;
  /** Always `Uncaught`. */
  text: string;
  /** Always 0. */
  lineNumber: number;
  /** Always 0. */
  columnNumber: number;
  /** The exception. */
  exception: RuntimeRemoteObject;
}

/** A group of methods and events. */
export interface SchemaDomain {
  /** As in method names. */
  name: string;
  /** Of the protocol. */
  version: string;
}

/** Which time weighs a stack. */
export type WickClock = "cpu" | "wall";

/** What a thread was doing: running, waiting for a core, stopped, or waiting on something else. */
export type WickState = "running" | "runnable" | "stopped" | "gil" | "lock" | "io" | "sleep" | "other";

/** Whose code a function is. */
export type WickCategory = "unknown" | "own" | "library" | "stdlib" | "native" | "accelerator";

/** A process that Wick could attach to. */
export interface WickCandidate {
  /** Its process id. */
  pid: number;
  /** The program and its script. */
  name: string;
  /** Such as `CPython 3.13.1`. */
  runtime: string;
  /** It is being sampled. */
  attached: boolean;
  /** Its use of one core over a quarter of a second just now. */
  cpuPercent: number;
}

/** A process of the recording. */
export interface WickProcess {
  /** Dense from 0. */
  id: number;
  /** Its process id. */
  pid: number;
  /** The machine that it ran on. */
  host: string;
  /** The program and its script. */
  name: string;
  /** Such as `CPython 3.13.1`. */
  runtime: string;
  /** When it exited or was detached. */
  endNs?: number;
  /** As a shell gives it, for a job that Wick started. */
  exitStatus?: number;
}

/** A thread of the recording. */
export interface WickThread {
  /** Dense from 0. */
  id: number;
  /** The `id` of its process. */
  process: number;
  /** Its kernel thread id. */
  tid: number;
  /** The runtime's name for it. */
  name: string;
  /** A task runs on a thread, and stays out of process totals. */
  kind: "thread" | "task";
  /** When it was first seen. */
  startNs: number;
  /** When it ended. */
  endNs?: number;
}

/** One function on one call path, or a waiting leaf. Its id is its index. */
export interface WickFlameNode {
  /** An earlier node; the root, which comes first, has none. */
  parent?: number;
  /** The qualified function, or a leaf such as `(waiting: lock)`. */
  name: string;
  /** Empty if unknown. */
  file: string;
  /** Of the definition, from 1; 0 if unknown. */
  line: number;
  /** Whose code it is. */
  category: WickCategory;
  /** `running` except in a waiting leaf. */
  state: WickState;
  /** Time in the node itself. */
  selfNs: number;
  /** The same with its descendants. */
  totalNs: number;
  /** Where known. */
  calls?: number;
}

/** An argument or a local variable of a call. */
export interface WickVariable {
  /** As in the source. */
  name: string;
  /** In the language's notation, on one line, and cut where it is long. */
  value: string;
  /** It is a parameter. */
  argument: boolean;
}

/** One call on a stack. */
export interface WickStackFrame {
  /** The qualified function. */
  name: string;
  /** Empty if unknown. */
  file: string;
  /** Being executed, from 1; 0 if unknown. */
  line: number;
  /** If they were asked for, and could be read before the call returned. */
  locals?: WickVariable[];
}

/** A thread at one moment. */
export interface WickThreadStack {
  /** Its process id. */
  pid: number;
  /** Its kernel thread id. */
  tid: number;
  /** The runtime's name for it. */
  name: string;
  /** A task is a coroutine or greenlet that the runtime schedules. */
  kind: "thread" | "task";
  /** What it was doing. */
  state: WickState;
  /** It held a GIL. */
  holdsGil: boolean;
  /** Innermost first. */
  frames: WickStackFrame[];
}

/** Opens a stream of batches. */
export interface WickStreamHeader {
  /** Names the format. */
  format: "wick";
  /** Of the format. */
  version: number;
  /** The date at time zero. */
  originUnixUs: number;
}

/** New frames, which take the next ids from 1. */
export interface WickFrameTable {
  /** Qualified. */
  name: string[];
  /** Empty if unknown. */
  file: string[];
  /** Of the definition. */
  line: number[];
  /** Empty for a marker. */
  language: string[];
  /** An index into `Category`. */
  category: number[];
}

/** New stacks, which take the next ids from 1. */
export interface WickStackTable {
  /** A lower stack id. */
  parent: number[];
  /** A frame id. */
  frame: number[];
  /** Being executed. */
  line: number[];
}

/** Spans of threads' time. */
export interface WickSampleTable {
  /** The unit of `skip`, `wall` and `cpu`. */
  unitNs: number;
  /** A thread id. */
  thread: number[];
  /** From the end of the thread's previous sample in this batch, or from time zero. */
  skip: number[];
  /** The span's length. */
  wall: number[];
  /** CPU time used. */
  cpu: number[];
  /** Ticks merged into it. */
  count: number[];
  /** A stack id. */
  stack: number[];
  /** An index into `State`. */
  state: number[];
}

/** Weight with no place in time, additional to the samples. */
export interface WickTotalTable {
  /** A thread id. */
  thread: number[];
  /** A stack id. */
  stack: number[];
  /** An index into `State`. */
  state: number[];
  /** Wall-clock time. */
  wallNs: number[];
  /** CPU time. */
  cpuNs: number[];
  /** Ticks. */
  count: number[];
  /** 0 if unknown. */
  calls: number[];
}

/** Stacks that were not read whole. */
export interface WickGapTable {
  /** A thread id. */
  thread: number[];
  /** Of the first of them. */
  timeNs: number[];
  /** 0 for dropped, 1 for truncated. */
  cause: number[];
  /** How many. */
  count: number[];
}

/** A function's parameters, in source order. */
export interface WickParameterTable {
  /** Without stars. */
  name: string[];
  /** From 0: positional-only, ordinary, variadic, keyword-only, variadic keyword. */
  kind: number[];
}

/** A function that has types. It takes the next id, from 0. */
export interface WickTypedFunction {
  /** The frame id that its samples have. */
  frame: number;
  /** Empty if unknown. */
  module: string;
  /** From 0: plain, generator, coroutine, asynchronous generator, declared (native). */
  kind: number;
  /** The last that has code; 0 if unknown. */
  lastLine: number;
  /** Its parameters. */
  parameters: WickParameterTable;
}

/** Which types were seen. Counts add up over rows and batches. */
export interface WickTypeTable {
  /** A function id. */
  function: number[];
  /** The index of a parameter, or -1 for a return, -2 a yield, -3 a raise and -4 a call. */
  slot: number[];
  /** Empty for a raise or a call. */
  type: string[];
  /** How often. */
  count: number[];
  /** 1 if calls of the function may have gone unseen. */
  sampled: number[];
}

/** Text that a file was made with. */
export interface WickAttachmentTable {
  /** `source` for a source file. */
  kind: string[];
  /** For a source, the `file` of its frames. */
  name: string[];
  /** At most 1 MiB. */
  text: string[];
}

/** What the sampler did. These add up over batches. */
export interface WickSamplerStats {
  /** Sampling rounds. */
  ticks: number;
  /** Rounds that came over a period late. */
  lateTicks: number;
  /** Time during which it had a target. */
  sampledNs: number;
  /** Its own cost. */
  samplerCpuNs: number;
}

/** What the recording gained, exactly as in a `.wick` file. */
export interface WickBatch {
  /** New and changed rows. */
  processes?: WickProcess[];
  /** New and changed rows. */
  threads?: WickThread[];
  /** Functions. */
  frames?: WickFrameTable;
  /** Call paths. */
  stacks?: WickStackTable;
  /** Weight in time order. */
  samples?: WickSampleTable;
  /** Other weight. */
  totals?: WickTotalTable;
  /** Dropped and truncated stacks. */
  gaps?: WickGapTable;
  /** New functions that have types. */
  functions?: WickTypedFunction[];
  /** Observed types. */
  types?: WickTypeTable;
  /** The sampler's work. */
  stats?: WickSamplerStats;
  /** Only from a file that was made with `--sources`. */
  attachments?: WickAttachmentTable;
  /** The input had counts and no times: each microsecond of weight is one sample. */
  untimed?: boolean;
  /** Texts that a reader of the numbers should see. */
  notices?: string[];
  /** Ends a finished file. */
  complete?: boolean;
}

/** A thread of a paused process. */
export interface WickPausedThread {
  /** As the process itself knows it. */
  id: number;
  /** Its name. */
  name: string;
  /** Innermost first. They can be used like those of `Debugger.paused`. */
  callFrames: DebuggerCallFrame[];
}

/** Each method's parameters and result. */
export interface Commands {
  /** Announces every file of the recording before it replies, and from then on each new file before any profile that refers to it. With the control token, the client also hears of pauses. */
  "Debugger.enable": {
    params: Record<string, never>;
    result: {
      /** Identifies this daemon. */
      debuggerId: string;
    };
  };
  /** Stops announcing files. The client's breakpoints go, and what it paused resumes, as when it disconnects. */
  "Debugger.disable": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Reads a file as it is on disk now: inside the target's root and with its rights, or under `--source-root` for a saved profile. */
  "Debugger.getScriptSource": {
    params: {
      /** From `scriptParsed` or a call frame. */
      scriptId: RuntimeScriptId;
    };
    result: {
      /** The text. */
      scriptSource: string;
    };
  };
  /** Finds the lines of a script that match. */
  "Debugger.searchInContent": {
    params: {
      /** The file. */
      scriptId: RuntimeScriptId;
      /** The text to find. */
      query: string;
      /** False by default. */
      caseSensitive?: boolean;
      /** The query is a PCRE pattern. */
      isRegex?: boolean;
    };
    result: {
      /** In the file's order. */
      result: DebuggerSearchMatch[];
    };
  };
  /** Sets a breakpoint in every process whose language the file is in, now or later. */
  "Debugger.setBreakpointByUrl": {
    params: {
      /** From 0. */
      lineNumber: number;
      /** A `file:` URL or a path, as the target sees it. It need not be loaded yet. */
      url?: string;
      /** In place of `url`: picks the first script that matches. */
      urlRegex?: string;
      /** An expression in the target's language. One that fails counts as true. DevTools' form of a logpoint is understood. */
      condition?: string;
      /** Wick's own. Expressions whose values go to `Runtime.consoleAPICalled`, in place of pausing. */
      log?: string[];
    };
    result: {
      /** It lasts until it is removed or its client leaves. */
      breakpointId: DebuggerBreakpointId;
      /** Empty until it has found its code; then `breakpointResolved` comes. */
      locations: DebuggerLocation[];
    };
  };
  /** The same, by script. */
  "Debugger.setBreakpoint": {
    params: {
      /** Where. */
      location: DebuggerLocation;
      /** An expression in the target's language. One that fails counts as true. DevTools' form of a logpoint is understood. */
      condition?: string;
      /** Wick's own. Expressions whose values go to `Runtime.consoleAPICalled`, in place of pausing. */
      log?: string[];
    };
    result: {
      /** It lasts until it is removed or its client leaves. */
      breakpointId: DebuggerBreakpointId;
      /** Where it is bound, or else as given. */
      actualLocation: DebuggerLocation;
    };
  };
  /** Removes one of this client's breakpoints. */
  "Debugger.removeBreakpoint": {
    params: {
      /** An unknown one is ignored. */
      breakpointId: DebuggerBreakpointId;
    };
    result: Record<string, never>;
  };
  /** Switches all of this client's breakpoints off or on. */
  "Debugger.setBreakpointsActive": {
    params: {
      /** Whether they stop the job. */
      active: boolean;
    };
    result: Record<string, never>;
  };
  /** Pauses where an exception is thrown. */
  "Debugger.setPauseOnExceptions": {
    params: {
      /** For which. */
      state: "none" | "caught" | "uncaught" | "all";
    };
    result: Record<string, never>;
  };
  /** Replies once the process has stopped. If that takes five seconds, it fails with the reason. */
  "Debugger.pause": {
    params: {
      /** Wick's own. By default the process that is paused, or else the first that runs more than native code. */
      pid?: number;
    };
    result: Record<string, never>;
  };
  /** Ends the pause. */
  "Debugger.resume": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Runs to the next line, in a callee if there is one. */
  "Debugger.stepInto": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Runs to the next line of this frame or a caller. */
  "Debugger.stepOver": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Runs until this frame has returned. */
  "Debugger.stepOut": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Runs to a line, unless something else stops it first. */
  "Debugger.continueToLocation": {
    params: {
      /** Where to. */
      location: DebuggerLocation;
    };
    result: Record<string, never>;
  };
  /** Pauses again at the start of a frame's function, where the runtime can. */
  "Debugger.restartFrame": {
    params: {
      /** From `paused` or `Wick.getPausedThreads`. */
      callFrameId: DebuggerCallFrameId;
    };
    result: {
      /** Empty; `paused` follows. */
      callFrames: DebuggerCallFrame[];
    };
  };
  /** Evaluates in a paused frame, for ten seconds at most. */
  "Debugger.evaluateOnCallFrame": {
    params: {
      /** From `paused` or `Wick.getPausedThreads`. */
      callFrameId: DebuggerCallFrameId;
      /** In the target's language. */
      expression: string;
      /** If true, nothing is executed, and the result is an `EvalError`. */
      throwOnSideEffect?: boolean;
    };
    result: {
      /** The value, or the exception. */
      result: RuntimeRemoteObject;
      /** If it threw. */
      exceptionDetails?: RuntimeExceptionDetails;
    };
  };
  /** Changes a variable. `Wick.setMember` takes an expression instead. */
  "Debugger.setVariableValue": {
    params: {
      /** A place in the frame's `scopeChain`. */
      scopeNumber: number;
      /** Its name. */
      variableName: string;
      /** Its new value. */
      newValue: RuntimeCallArgument;
      /** From `paused` or `Wick.getPausedThreads`. */
      callFrameId: DebuggerCallFrameId;
    };
    result: Record<string, never>;
  };
  /** Has no effect; `start` works without it. */
  "Profiler.enable": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Discards this connection's recording and type profile, if it has them. */
  "Profiler.disable": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Has no effect, because all clients share one sampler, whose rate is `--rate`. */
  "Profiler.setSamplingInterval": {
    params: {
      /** Microseconds. */
      interval: number;
    };
    result: Record<string, never>;
  };
  /** Begins a recording. If one is under way, it continues. */
  "Profiler.start": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Ends the recording and returns it, weighted by the daemon's `--clock`. Under `wick view` it is the whole saved profile. */
  "Profiler.stop": {
    params: Record<string, never>;
    result: {
      /** All threads together. */
      profile: ProfilerProfile;
      /** The recording reached its size limit, and holds only the time before that. */
      dataLossOccurred?: boolean;
    };
  };
  /** Counts calls from zero in one Python or Node process, through its agent. See [coverage](protocol.md#coverage). */
  "Profiler.startPreciseCoverage": {
    params: {
      /** Give counts. Otherwise a function is reported once, with a count of 1. */
      callCount?: boolean;
      /** Give blocks too. Only Node does, and only without `callCount`. */
      detailed?: boolean;
      /** The process. By default the one that `Debugger.pause` would pick. */
      pid?: number;
    };
    result: {
      /** Seconds on the monotonic clock. */
      timestamp: number;
      /** The process that counts. */
      pid: number;
    };
  };
  /** Returns what has run since the start or the last take, and resets the counts. */
  "Profiler.takePreciseCoverage": {
    params: Record<string, never>;
    result: {
      /** One for each file in which something has run. */
      result: ProfilerScriptCoverage[];
      /** Seconds on the monotonic clock. */
      timestamp: number;
      /** Calls may have been missed, so the counts are lower bounds. */
      incomplete?: boolean;
      /** What has run but has no range, as when its source cannot be read. */
      omitted?: ProfilerOmittedFunction[];
    };
  };
  /** Ends the counting, and discards what has not been taken. */
  "Profiler.stopPreciseCoverage": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Returns what is known to have run, with counts of 0 or 1. It needs no start and resets nothing. A function with 0 may have run. */
  "Profiler.getBestEffortCoverage": {
    params: {
      /** The process. By default the one that `Debugger.pause` would pick. */
      pid?: number;
    };
    result: {
      /** One for each file in which something has run. */
      result: ProfilerScriptCoverage[];
      /** What has run but has no range, as when its source cannot be read. */
      omitted?: ProfilerOmittedFunction[];
    };
  };
  /** Loads an agent into each target and collects types for this connection. An absent option is as on the daemon's command line. Starting again keeps what was collected, and applies the new options. */
  "Profiler.startTypeProfile": {
    params: {
      /** Libraries and the standard library too, as with `--internal`. */
      inspectInternal?: boolean;
      /** These packages too, as with `--include`. */
      include?: string[];
      /** No sampling, as with `--types=all`. */
      everyCall?: boolean;
    };
    result: Record<string, never>;
  };
  /** Returns what was seen since this connection's start or last take, and clears it. Under `wick view` the first take is all the saved types. */
  "Profiler.takeTypeProfile": {
    params: Record<string, never>;
    result: {
      /** One for each file that has entries. */
      result: ProfilerScriptTypeProfile[];
      /** Calls may have gone unseen. */
      sampled?: boolean;
      /** What was seen but is not in `result`. */
      omitted?: ProfilerOmittedFunction[];
    };
  };
  /** Discards what has not been taken. Collection ends unless something else still asks for it. */
  "Profiler.stopTypeProfile": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Announces the context before it replies. */
  "Runtime.enable": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Lets `enable` announce it again. */
  "Runtime.disable": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Has no effect. A job that is held is paused at its first line, and `Debugger.resume` starts it. */
  "Runtime.runIfWaitingForDebugger": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Identifies this daemon. */
  "Runtime.getIsolateId": {
    params: Record<string, never>;
    result: {
      /** Random, and no secret. */
      id: string;
    };
  };
  /** Evaluates globally, for ten seconds at most. The process need not be paused. */
  "Runtime.evaluate": {
    params: {
      /** In the target's language. */
      expression: string;
      /** If true, nothing is executed, and the result is an `EvalError`. */
      throwOnSideEffect?: boolean;
      /** Wick's own. By default the process that is paused, or else the first that runs more than native code. */
      pid?: number;
    };
    result: {
      /** The value, or the exception. */
      result: RuntimeRemoteObject;
      /** If it threw. */
      exceptionDetails?: RuntimeExceptionDetails;
    };
  };
  /** Lists the members of a scope or value. */
  "Runtime.getProperties": {
    params: {
      /** Whose. */
      objectId: RuntimeRemoteObjectId;
      /** If true, there are none. */
      accessorPropertiesOnly?: boolean;
    };
    result: {
      /** In the target's order. */
      result: RuntimePropertyDescriptor[];
    };
  };
  /** Has no effect: values are released when their process resumes. */
  "Runtime.releaseObject": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Likewise. */
  "Runtime.releaseObjectGroup": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Lists the domains. */
  "Schema.getDomains": {
    params: Record<string, never>;
    result: {
      /** By name. */
      domains: SchemaDomain[];
    };
  };
  /** Begins a recording. Categories and other settings are ignored. */
  "Tracing.start": {
    params: {
      /** Events are the only mode. */
      transferMode?: "ReportEvents";
    };
    result: Record<string, never>;
  };
  /** Ends the recording. `dataCollected` events and `tracingComplete` follow the reply. Under `wick view` they hold the whole saved profile. */
  "Tracing.end": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Lists the processes that could be attached to. */
  "Wick.listProcesses": {
    params: Record<string, never>;
    result: {
      /** Those that Wick may read. */
      processes: WickCandidate[];
    };
  };
  /** Starts sampling a process, and replies once it is in the recording. Attaching twice is harmless. */
  "Wick.attach": {
    params: {
      /** A process id. */
      pid: number;
    };
    result: Record<string, never>;
  };
  /** Stops sampling a process and the descendants that were followed through it. Their samples stay. */
  "Wick.detach": {
    params: {
      /** A process id. */
      pid: number;
    };
    result: Record<string, never>;
  };
  /** Lists the recording's processes and threads, ended ones included. */
  "Wick.getThreads": {
    params: Record<string, never>;
    result: {
      /** By id. */
      processes: WickProcess[];
      /** By id. */
      threads: WickThread[];
    };
  };
  /** Sums the whole recording by call path. */
  "Wick.getFlameTree": {
    params: {
      /** The `id` of one thread; all threads if absent. */
      thread?: number;
      /** Defaults to the daemon's `--clock`. */
      clock?: WickClock;
    };
    result: {
      /** The one that was used. */
      clock: WickClock;
      /** Parents come before their children. */
      nodes: WickFlameNode[];
    };
  };
  /** Reads the stack and state of every thread that the daemon's `--thread` admits, now. */
  "Wick.dump": {
    params: {
      /** One process; every attached one that still runs if absent. One that is not attached needs the control URL. */
      pid?: number;
      /** Read arguments and local variables too. It needs the control URL. */
      locals?: boolean;
    };
    result: {
      /** One entry for each thread. */
      threads: WickThreadStack[];
    };
  };
  /** Starts the stream. `batch` events follow the reply: all that the daemon holds, then each new batch, with nothing missed or doubled. */
  "Wick.subscribe": {
    params: Record<string, never>;
    result: {
      /** As in a `.wick` file. */
      header: WickStreamHeader;
      /** The daemon's `--clock`. */
      clock: WickClock;
      /** False under `wick view`. */
      live: boolean;
    };
  };
  /** Ends the stream. No batch follows the reply. */
  "Wick.unsubscribe": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Returns the whole recording as a file. */
  "Wick.export": {
    params: {
      /** A name that `--format` takes, such as `html`, `wick` or `folded`. */
      format: string;
      /** Defaults to the daemon's `--clock`. */
      clock?: WickClock;
    };
    result: {
      /** The file's bytes in base64. */
      data: string;
      /** The usual end of its name, with the dot. */
      extension: string;
    };
  };
  /** Reads a file that the recording names, as `Debugger.getScriptSource` does. */
  "Wick.getSource": {
    params: {
      /** As in a frame. */
      file: string;
    };
    result: {
      /** As it is on disk now. */
      text: string;
    };
  };
  /** Shows a function as source, compiler phases and instructions, with its samples. A live job is read from outside, with no agent; a saved profile has the views that `--code` kept. */
  "Wick.getCode": {
    params: {
      /** The `name` of a frame. */
      function: string;
      /** As in that frame. */
      file?: string;
      /** As in that frame. */
      line?: number;
    };
    result: {
      /** At least one, each as `schemas/code.schema.json` defines it. */
      views: Record<string, unknown>[];
    };
  };
  /** Sends one piece of a profile for `readUpload`. It stays in memory, and belongs to this connection. Under `--host` it needs the control URL. */
  "Wick.uploadFile": {
    params: {
      /** Of the whole file, at most 256 MiB. */
      size: number;
      /** 0 begins a file; otherwise the number of bytes sent so far. */
      offset: number;
      /** The piece in base64. */
      data: string;
    };
    result: Record<string, never>;
  };
  /** Reads the uploaded profile, of any format that `wick view` takes, and forgets it. The daemon's recording does not change. */
  "Wick.readUpload": {
    params: {
      /** For messages; never opened. */
      name: string;
    };
    result: {
      /** A `.wick` file in base64. */
      data: string;
      /** `.wick`. */
      extension: string;
    };
  };
  /** Begins a recording of this connection's own, as `wick record` would. */
  "Wick.startCapture": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Ends that recording and returns it as a file. */
  "Wick.stopCapture": {
    params: {
      /** A name that `--format` takes, such as `html`, `wick` or `folded`. */
      format: string;
      /** Defaults to the daemon's `--clock`. */
      clock?: WickClock;
    };
    result: {
      /** The file's bytes in base64. */
      data: string;
      /** The usual end of its name, with the dot. */
      extension: string;
      /** The recording reached its size limit, and holds only the time before that. */
      dataLossOccurred?: boolean;
    };
  };
  /** Collects types from every target, present or later, until `stopTypes` or the end of this connection. They arrive in the stream's batches. An absent option is as on the daemon's command line, and starting again applies the new options. */
  "Wick.startTypes": {
    params: {
      /** Libraries and the standard library too, as with `--internal`. */
      inspectInternal?: boolean;
      /** These packages too, as with `--include`. */
      include?: string[];
      /** No sampling, as with `--types=all`. */
      everyCall?: boolean;
    };
    result: Record<string, never>;
  };
  /** Withdraws the `startTypes` of this connection, and replies once the last types are in the recording. */
  "Wick.stopTypes": {
    params: Record<string, never>;
    result: Record<string, never>;
  };
  /** Gives the stack and scopes of every thread of the paused process. */
  "Wick.getPausedThreads": {
    params: Record<string, never>;
    result: {
      /** In no particular order. */
      threads: WickPausedThread[];
    };
  };
  /** Changes a variable, or a member of a value. */
  "Wick.setMember": {
    params: {
      /** The scope or value. */
      objectId: RuntimeRemoteObjectId;
      /** As `Runtime.getProperties` gave it. */
      name: string;
      /** In the target's language. */
      expression: string;
    };
    result: {
      /** The value, or the exception. */
      result: RuntimeRemoteObject;
      /** If it threw. */
      exceptionDetails?: RuntimeExceptionDetails;
    };
  };
}

/** Each event's parameters. */
export interface Events {
  /** A frame of the recording or of a pause names this file. */
  "Debugger.scriptParsed": {
    /** The same in every profile of this daemon. */
    scriptId: RuntimeScriptId;
    /** A `file:` URL, or the runtime's own name for code without a file. */
    url: string;
    /** Always 0. */
    startLine: number;
    /** Always 0. */
    startColumn: number;
    /** The last line, from 0; 0 if the file cannot be read. */
    endLine: number;
    /** The length of the last line. */
    endColumn: number;
    /** The only context. */
    executionContextId: RuntimeExecutionContextId;
    /** SHA-256 of the text; empty if the file cannot be read. */
    hash: string;
    /** A `data:` URL that maps each line to itself, which makes DevTools colour the file by its extension. */
    sourceMapURL?: string;
  };
  /** A process has stopped. Clients see one pause at a time; another process that stops meanwhile waits its turn. */
  "Debugger.paused": {
    /** Of the thread that stopped, innermost first, and 500 at most. */
    callFrames: DebuggerCallFrame[];
    /** Why. */
    reason: "exception" | "step" | "other";
    /** The exception. */
    data?: RuntimeRemoteObject;
    /** Of any client. */
    hitBreakpoints: DebuggerBreakpointId[];
    /** Wick's own. The process. */
    pid: number;
    /** Wick's own. As in `Wick.getPausedThreads`. */
    threadId: number;
    /** Wick's own. The job is held before its first line. */
    atStart?: boolean;
    /** Wick's own. The pause ends after so long without a command. */
    limitMs?: number;
  };
  /** The pause has ended. */
  "Debugger.resumed": Record<string, never>;
  /** A breakpoint has found its code in a process. */
  "Debugger.breakpointResolved": {
    /** Which. */
    breakpointId: DebuggerBreakpointId;
    /** Where. */
    location: DebuggerLocation;
  };
  /** Follows `enable`. */
  "Runtime.executionContextCreated": {
    /** The only one. */
    context: RuntimeExecutionContextDescription;
  };
  /** A line from a log breakpoint, or from Wick, for a client that debugs. */
  "Runtime.consoleAPICalled": {
    /** `log` is a breakpoint's. */
    type: "log" | "info" | "warning";
    /** One string. */
    args: RuntimeRemoteObject[];
    /** The only context. */
    executionContextId: RuntimeExecutionContextId;
    /** Milliseconds since 1970. */
    timestamp: number;
  };
  /** A part of the trace. */
  "Tracing.dataCollected": {
    /** Trace events. */
    value: Record<string, unknown>[];
  };
  /** The trace has been sent. */
  "Tracing.tracingComplete": {
    /** The recording reached its size limit, and holds only the time before that. */
    dataLossOccurred: boolean;
  };
  /** The next part of the stream. */
  "Wick.batch": {
    /** Its rows may refer to those of earlier batches. */
    batch: WickBatch;
  };
}
