// Starts a function that C++ can call.
.macro function name
  .section .text.paddock_\name, "ax", %progbits
  .p2align 6
  .global paddock_\name
  .hidden paddock_\name
  .type paddock_\name, %function
paddock_\name:
.endm

.section .note.GNU-stack, "", %progbits // the stack need not be executable

// These values must match loops.h and kernels.h; the tests check them.
.equ OPERAND_B, 256
.equ OPERAND_START, 512
.equ ROUNDS, 8
.equ CHAIN_CYCLES, 128

// Non-zero, because some cores optimize stores of zero.
.equ WRITTEN_BYTE, 0x5a
