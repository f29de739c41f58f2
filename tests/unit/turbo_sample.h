/* A small file shaped like those of `node --trace-turbo`, with one phase of each kind. It has no
 * weights, so it is apart from reader_samples.h. */
#pragma once

#define TURBO_AT(offset, inlining) "{'scriptOffset':" #offset ",'inliningId':" #inlining "}"

/* clang-format off */
static const char TURBO_SAMPLE[] =
    "{'function':{'functionName':'f','sourceName':'/a.js','sourceText':'(a) {\\n g(a)^1 }',"
    "'startPosition':10},'phases':["
    "{'name':'sea','type':'graph','data':{'nodes':["
    "{'id':0,'label':'Start','control':true},"
    "{'id':1,'label':'Xor','origin':{'nodeId':0,'phase':'sea'},"
    "'sourcePosition':" TURBO_AT(21, -1) "}],"
    "'edges':[{'source':0,'target':1,'type':'effect'}]}},"
    "{'name':'schedule','type':'schedule','data':"
    "'--- BLOCK B0 id0 ---\\n  0: Start\\n  Goto -> B1\\n"
    "--- BLOCK B1 id1 (deferred) <- B0 ---\\n  1: Xor(0)\\n'},"
    "{'name':'shaft','type':'turboshaft_graph','data':{'nodes':["
    "{'id':2,'title':'WordBinop','block_id':0,'origin':{'nodeId':1,'phase':'unknown'},"
    "'sourcePosition':" TURBO_AT(2, 0) "}],'edges':[{'source':2,'target':2}],"
    "'blocks':[{'id':0,'type':'LOOP','predecessors':[0]}]}},"
    "{'name':'Properties','type':'turboshaft_custom_data','data_target':'operations',"
    "'data':[{'key':2,'value':'[BitwiseXor, Word32]'}]},"
    "{'name':'copy','type':'turboshaft_graph','data':{'nodes':["
    "{'id':3,'title':'WordBinop','block_id':0,'origin':{'nodeId':2,'phase':'copy'}}]}},"
    "{'name':'steps','type':'sequence','blocks':[{'id':0,'successors':[0],'instructions':["
    "{'id':0,'opcode':'X64Xor32','gaps':[[]],'outputs':[{'text':'v1'}],'inputs':[]}]}]},"
    "{'name':'selection','type':'instructions','nodeIdToInstructionRange':{'3':[0,1]}},"
    "{'name':'code generation','type':'instructions',"
    "'instructionOffsetToPCOffset':{'0':{'gap':0,'arch':0,'condition':2}},"
    "'codeOffsetsInfo':{'outOfLineCode':4}},"
    "{'name':'other','type':'other','data':{'a':[1,{'b':2}]}},"
    "{'name':'disassembly','type':'disassembly','blockIdToOffset':{'0':0},'data':"
    "'0x10 0 33d1 xorl rdx,rcx ;; debug: position 21\\n0x12 2 75fc jnz 0x10  <+0x0>\\n\\n"
    "Source positions:\\n 0 2\\n'}],"
    "'nodePositions':{'1':21},"
    "'sources':{'0':{'functionName':'g','sourceText':'(b) => b','startPosition':1}},"
    "'inlinings':{'0':{'sourceId':0,'inliningPosition':" TURBO_AT(17, -1) "}}}";
/* clang-format on */
