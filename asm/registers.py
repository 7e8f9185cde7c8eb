"""The registers by name."""

from asm.operands import REG8, REG16, REG32, REG64, Xmm

rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15 = REG64
eax, ecx, edx, ebx, esp, ebp, esi, edi, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d = REG32
ax, cx, dx, bx = REG16[:4]
al, cl, dl, bl = REG8[:4]
xmm0, xmm1, xmm2, xmm3 = (Xmm(number) for number in range(4))
