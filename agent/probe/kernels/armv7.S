// The armv7 loops, documented in loops.h. A 64-bit count takes two registers.
#include "function.inc"

.syntax unified
.arm
.fpu neon-vfpv4

#define SUMS 0,1,2,3,4,5,6,7,8,9,10,11,12,13

// Decrements a 64-bit count, and clears the carry flag if the count was 0. A loop decrements once
// before its first iteration, so that `bcs` repeats it until the count is exhausted.
.macro count_down low, high
  subs \low, \low, #1
  sbcs \high, \high, #0
.endm

// Operand a is in q14, and operand b in q15.
.macro peak name, instruction
function \name
  vpush {d8-d15}
  vld1.32 {q14}, [r2]
  add r12, r2, #OPERAND_B
  vld1.32 {q15}, [r12]
  add r12, r2, #OPERAND_START
  .irp sum, SUMS
    vld1.32 {q\sum}, [r12]
  .endr
  count_down r0, r1
  .p2align 6
1:
  count_down r0, r1
  .rept ROUNDS
    .irp sum, SUMS
      \instruction q\sum, q14, q15
    .endr
  .endr
  bcs 1b
  .irp sum, SUMS
    vst1.32 {q\sum}, [r3]!
  .endr
  vpop {d8-d15}
  bx lr
.endm

peak vmla, vmla.f32
peak vfma, vfma.f32

.macro neon_load base
  vld1.64 {d0-d3}, [\base:256]!
  vld1.64 {d4-d7}, [\base:256]!
.endm
.macro neon_store base
  vst1.64 {d0-d3}, [\base:256]!
  vst1.64 {d4-d7}, [\base:256]!
.endm
.macro vfp_load base
  vldmia \base!, {d0-d7}
.endm
.macro vfp_store base
  vstmia \base!, {d0-d7}
.endm

// Moves 256 bytes per iteration. r0 is the destination, if any; r4 and r5 count the passes.
.macro sweep unit, source, stores, size
  count_down r4, r5
2:
  .ifnb \source
    mov r3, \source
  .endif
  mov r12, r0
  mov lr, \size
1:
  subs lr, lr, #256
  .rept 4
    .ifnb \source
      \unit\()_load r3
    .endif
    .if \stores
      \unit\()_store r12
    .endif
  .endr
  bhi 1b
  count_down r4, r5
  bcs 2b
  pop {r4, r5, pc}
.endm

.macro memory unit
function \unit\()_read
  push {r4, r5, lr}
  mov r4, r2
  mov r5, r3
  sweep \unit, r0, 0, r1
function \unit\()_write
  push {r4, r5, lr}
  mov r4, r2
  mov r5, r3
  movw r3, #WRITTEN_BYTE * 0x101
  movt r3, #WRITTEN_BYTE * 0x101
  .irp i, 0,1,2,3,4,5,6,7
    vmov d\i, r3, r3
  .endr
  sweep \unit, , 1, r1
function \unit\()_copy
  push {r4, r5, lr}
  ldrd r4, r5, [sp, #12]
  sweep \unit, r1, 1, r2
.endm

memory neon
memory vfp

// The counter updates are interleaved with the chain, where a dual-issue core has a free slot.
function chain
  mov r3, #0
  count_down r0, r1
  .p2align 6
1:
  add r3, r3, r2
  subs r0, r0, #1
  add r3, r3, r2
  sbcs r1, r1, #0
  .rept CHAIN_CYCLES - 2
    add r3, r3, r2
  .endr
  bcs 1b
  mov r0, r3
  bx lr
