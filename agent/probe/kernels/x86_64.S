// The x86_64 loops, documented in loops.h. Arguments are in rdi, rsi, rdx and rcx.
#include "function.inc"

#define SUMS_14 0,1,2,3,4,5,6,7,8,9,10,11,12,13
#define SUMS_24 SUMS_14,16,17,18,19,20,21,22,23,24,25

// Operand a is in register 14, and operand b in register 15.
.macro peak name, instruction, move, reg, bytes, sums:vararg
function \name
  \move (%rsi), %\reg\()14
  \move OPERAND_B(%rsi), %\reg\()15
  .irp sum, \sums
    \move OPERAND_START(%rsi), %\reg\sum
  .endr
  .p2align 6
1:
  .rept ROUNDS
    .irp sum, \sums
      \instruction %\reg\()15, %\reg\()14, %\reg\sum
    .endr
  .endr
  dec %rdi
  jnz 1b
  .irp sum, \sums
    \move %\reg\sum, (%rdx)
    add $\bytes, %rdx
  .endr
  leave_\reg
.endm

.macro leave_xmm
  ret
.endm
.macro leave_ymm
  vzeroupper
  ret
.endm
.macro leave_zmm
  leave_ymm
.endm

// SSE has no multiply-add. Each sum alternates between a multiplication and an addition, so no move
// instruction is needed. Adjacent pairs of sums are out of phase. If each sum uses only one of the
// two operations, Zen 5 reaches only 80% of its peak.
.macro multiply_or_add suffix, b, a, sum
  .if steps & 2
    mul\suffix \b, \sum
  .else
    add\suffix \a, \sum
  .endif
  .set steps, steps + 1
.endm
.set steps, 0

// Without the {vex} prefix, this instruction would assemble as AVX-512.
.macro vex_vpdpbusd b, a, sum
  {vex} vpdpbusd \b, \a, \sum
.endm

peak sse_fp64, "multiply_or_add pd,", movups, xmm, 16, SUMS_14
peak sse_fp32, "multiply_or_add ps,", movups, xmm, 16, SUMS_14
peak avx2_fp64, vfmadd231pd, vmovups, ymm, 32, SUMS_14
peak avx2_fp32, vfmadd231ps, vmovups, ymm, 32, SUMS_14
peak avx_vnni, vex_vpdpbusd, vmovups, ymm, 32, SUMS_14
peak avx512_fp64, vfmadd231pd, vmovups, zmm, 64, SUMS_24
peak avx512_fp32, vfmadd231ps, vmovups, zmm, 64, SUMS_24
peak avx512_vnni, vpdpbusd, vmovups, zmm, 64, SUMS_24
peak avx512_bf16, vdpbf16ps, vmovups, zmm, 64, SUMS_24

// Moves eight registers per iteration. If `stores` is set, rdi is the destination. If `loads` is
// set, rsi is the source.
.macro sweep move, reg, bytes, loads, stores, size, passes
2:
  xor %eax, %eax
  .p2align 6
1:
  .if \loads
    .irp i, 0,1,2,3,4,5,6,7
      \move \i*\bytes(%rsi,%rax), %\reg\i
    .endr
  .endif
  .if \stores
    .irp i, 0,1,2,3,4,5,6,7
      \move %\reg\i, \i*\bytes(%rdi,%rax)
    .endr
  .endif
  add $8*\bytes, %rax
  cmp \size, %rax
  jb 1b
  dec \passes
  jnz 2b
  leave_\reg
.endm

.macro memory name, move, reg, bytes
function \name\()_read
  mov %rsi, %rcx
  mov %rdi, %rsi
  sweep \move, \reg, \bytes, 1, 0, %rcx, %rdx
function \name\()_write
  .irp i, 0,1,2,3,4,5,6,7
    \move pattern(%rip), %\reg\i
  .endr
  sweep \move, \reg, \bytes, 0, 1, %rsi, %rdx
function \name\()_copy
  sweep \move, \reg, \bytes, 1, 1, %rdx, %rcx
.endm

memory sse, movaps, xmm, 16
memory avx, vmovaps, ymm, 32
memory avx512, vmovaps, zmm, 64

function chain
  xor %eax, %eax
  .p2align 6
1:
  .rept CHAIN_CYCLES
    add %rsi, %rax
  .endr
  dec %rdi
  jnz 1b
  ret

.section .rodata
.p2align 6
pattern:
  .fill 64, 1, WRITTEN_BYTE
