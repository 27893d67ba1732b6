#include "textflag.h"

// ROW adds one value of a, times the 16 of b in Y8 and Y9, to two sums.
#define ROW(value, low, high) \
	VBROADCASTSS value, Y10; \
	VMULPS Y8, Y10, Y11; \
	VMULPS Y9, Y10, Y12; \
	VADDPS Y11, low, low; \
	VADDPS Y12, high, high

// func mulAddFourRows(c, a, b *float32, rowStride, colStride, inner, cols int)
TEXT ·mulAddFourRows(SB), NOSPLIT, $0-56
	MOVQ c+0(FP), DI
	MOVQ b+16(FP), DX
	MOVQ rowStride+24(FP), R8
	MOVQ colStride+32(FP), R9
	MOVQ cols+48(FP), R10
	MOVQ R10, R11
	SHLQ $2, R8
	SHLQ $2, R9
	SHLQ $2, R10
	LEAQ (R8)(R8*2), R12
	LEAQ (R10)(R10*2), R13

tile:
	VMOVUPS (DI), Y0
	VMOVUPS 32(DI), Y1
	VMOVUPS (DI)(R10*1), Y2
	VMOVUPS 32(DI)(R10*1), Y3
	VMOVUPS (DI)(R10*2), Y4
	VMOVUPS 32(DI)(R10*2), Y5
	VMOVUPS (DI)(R13*1), Y6
	VMOVUPS 32(DI)(R13*1), Y7
	MOVQ    a+8(FP), SI
	MOVQ    DX, BX
	MOVQ    inner+40(FP), CX

step:
	VMOVUPS (BX), Y8
	VMOVUPS 32(BX), Y9
	ROW((SI), Y0, Y1)
	ROW((SI)(R8*1), Y2, Y3)
	ROW((SI)(R8*2), Y4, Y5)
	ROW((SI)(R12*1), Y6, Y7)
	ADDQ    R9, SI
	ADDQ    R10, BX
	DECQ    CX
	JNZ     step

	VMOVUPS Y0, (DI)
	VMOVUPS Y1, 32(DI)
	VMOVUPS Y2, (DI)(R10*1)
	VMOVUPS Y3, 32(DI)(R10*1)
	VMOVUPS Y4, (DI)(R10*2)
	VMOVUPS Y5, 32(DI)(R10*2)
	VMOVUPS Y6, (DI)(R13*1)
	VMOVUPS Y7, 32(DI)(R13*1)
	ADDQ    $64, DI
	ADDQ    $64, DX
	SUBQ    $16, R11
	JNZ     tile
	VZEROUPPER
	RET

// func mulAddRow(c, a, b *float32, colStride, inner, cols int)
TEXT ·mulAddRow(SB), NOSPLIT, $0-48
	MOVQ c+0(FP), DI
	MOVQ b+16(FP), DX
	MOVQ colStride+24(FP), R9
	MOVQ cols+40(FP), R10
	MOVQ R10, R11
	SHLQ $2, R9
	SHLQ $2, R10

tile:
	VMOVUPS (DI), Y0
	VMOVUPS 32(DI), Y1
	MOVQ    a+8(FP), SI
	MOVQ    DX, BX
	MOVQ    inner+32(FP), CX

step:
	VMOVUPS (BX), Y8
	VMOVUPS 32(BX), Y9
	ROW((SI), Y0, Y1)
	ADDQ    R9, SI
	ADDQ    R10, BX
	DECQ    CX
	JNZ     step

	VMOVUPS Y0, (DI)
	VMOVUPS Y1, 32(DI)
	ADDQ    $64, DI
	ADDQ    $64, DX
	SUBQ    $16, R11
	JNZ     tile
	VZEROUPPER
	RET

// func addScaledVectors(to, from *float32, factor float32, count int)
TEXT ·addScaledVectors(SB), NOSPLIT, $0-32
	MOVQ         to+0(FP), DI
	MOVQ         from+8(FP), SI
	VBROADCASTSS factor+16(FP), Y1
	MOVQ         count+24(FP), CX

next:
	VMULPS  (SI), Y1, Y0
	VADDPS  (DI), Y0, Y0
	VMOVUPS Y0, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	SUBQ    $8, CX
	JNZ     next
	VZEROUPPER
	RET

// func keepVectors(values, gates *float32, count int)
TEXT ·keepVectors(SB), NOSPLIT, $0-24
	MOVQ   values+0(FP), DI
	MOVQ   gates+8(FP), SI
	MOVQ   count+16(FP), CX
	VXORPS Y1, Y1, Y1

next:
	VCMPPS  $1, (SI), Y1, Y0 // 0 < gate
	VANDPS  (DI), Y0, Y0
	VMOVUPS Y0, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	SUBQ    $8, CX
	JNZ     next
	VZEROUPPER
	RET
