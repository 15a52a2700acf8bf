// The arm64 loops, documented in loops.h. Arguments are in x0 to x3.
#include "function.inc"

.arch armv8.6-a+fp16+sve2

// Four pipelines with a latency of six cycles need 24 sums (accumulator registers).
// Operand a is in register 8, and operand b in register 9.
#define SUMS 0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31

.macro load_v number, offset
  ldr q\number, [x1, #\offset]
.endm
.macro store_v number
  str q\number, [x2], #16
.endm
.macro load_z number, offset
  add x3, x1, #\offset
  ldr z\number, [x3]
.endm
.macro store_z number
  str z\number, [x2]
  addvl x2, x2, #1
.endm

.macro step instruction, reg, sum, sum_lanes, input_lanes, predicate
  \instruction \reg\sum\sum_lanes, \predicate \reg\()8\input_lanes, \reg\()9\input_lanes
.endm

.macro peak name, instruction, reg, sum_lanes, input_lanes, predicate
function \name
  stp d8, d9, [sp, #-16]!
  .ifnb \predicate
    ptrue p0.b
  .endif
  load_\reg 8, 0
  load_\reg 9, OPERAND_B
  .irp sum, SUMS
    load_\reg \sum, OPERAND_START
  .endr
  .p2align 6
1:
  subs x0, x0, #1 // placed early, so that the branch does not stall an in-order core
  .rept ROUNDS
    .irp sum, SUMS
      step \instruction, \reg, \sum, \sum_lanes, \input_lanes, "\predicate"
    .endr
  .endr
  b.ne 1b
  .irp sum, SUMS
    store_\reg \sum
  .endr
  ldp d8, d9, [sp], #16
  ret
.endm

peak neon_fp64, fmla, v, .2d, .2d
peak neon_fp32, fmla, v, .4s, .4s
peak neon_fp16, fmla, v, .8h, .8h
peak sdot, sdot, v, .4s, .16b
peak smmla, smmla, v, .4s, .16b
peak bfdot, bfdot, v, .4s, .8h
peak bfmmla, bfmmla, v, .4s, .8h
peak sve_fp64, fmla, z, .d, .d, "p0/m,"
peak sve_fp32, fmla, z, .s, .s, "p0/m,"
peak sve_fp16, fmla, z, .h, .h, "p0/m,"
peak sve_sdot, sdot, z, .s, .b
peak sve2_smlalb, smlalb, z, .h, .b

function sve_vector_bytes
  cntb x0
  ret

.macro move_128_bytes instruction, base, offset
  \instruction q0, q1, [\base, #\offset]
  \instruction q2, q3, [\base, #\offset + 32]
  \instruction q4, q5, [\base, #\offset + 64]
  \instruction q6, q7, [\base, #\offset + 96]
.endm

// Moves 512 bytes per iteration. x0 is the destination, if there is one.
.macro sweep source, stores, size, passes
2:
  .ifnb \source
    mov x4, \source
  .endif
  mov x5, x0
  mov x6, \size
  .p2align 4
1:
  subs x6, x6, #512
  .irp offset, 0,128,256,384
    .ifnb \source
      move_128_bytes ldp, x4, \offset
    .endif
    .if \stores
      move_128_bytes stp, x5, \offset
    .endif
  .endr
  .ifnb \source
    add x4, x4, #512
  .endif
  .if \stores
    add x5, x5, #512
  .endif
  b.hi 1b
  subs \passes, \passes, #1
  b.ne 2b
  ret
.endm

function neon_read
  sweep x0, 0, x1, x2

function neon_write
  .irp i, 0,1,2,3,4,5,6,7
    movi v\i\().16b, #WRITTEN_BYTE
  .endr
  sweep , 1, x1, x2

function neon_copy
  sweep x1, 1, x2, x3

function chain
  mov x2, #0
  .p2align 6
1:
  subs x0, x0, #1
  .rept CHAIN_CYCLES
    add x2, x2, x1
  .endr
  b.ne 1b
  mov x0, x2
  ret
