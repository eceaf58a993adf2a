#include "textflag.h"

// OTHERS sets a bit of mask for each of 32 bytes that is not in the set.
#define OTHERS(offset, mask) \
	VMOVDQU   offset(SI), Y4; \
	VPSRLW    $4, Y4, Y5;     \
	VPAND     Y2, Y4, Y4;     \
	VPAND     Y2, Y5, Y5;     \
	VPSHUFB   Y4, Y0, Y4;     \
	VPSHUFB   Y5, Y1, Y5;     \
	VPAND     Y4, Y5, Y4;     \
	VPCMPEQB  Y3, Y4, Y4;     \
	VPMOVMSKB Y4, mask

// TAKE writes the place of the lowest bit of BX, and clears that bit.
#define TAKE(offset) \
	TZCNTQ BX, AX;         \
	ADDL   DX, AX;         \
	MOVL   AX, offset(R8); \
	BLSRQ  BX, BX

// func findAVX2(s *Set, places []int32, text string, base int) (found int)
TEXT ·findAVX2(SB), NOSPLIT, $0-64
	MOVQ           s+0(FP), AX
	MOVQ           places_base+8(FP), DI
	MOVQ           text_base+32(FP), SI
	MOVQ           text_len+40(FP), CX
	MOVQ           base+48(FP), DX
	VBROADCASTI128 (AX), Y0
	VBROADCASTI128 16(AX), Y1
	MOVL           $15, AX
	VMOVD          AX, X2
	VPBROADCASTB   X2, Y2
	VPXOR          Y3, Y3, Y3
	XORL           R9, R9

step:
	OTHERS(0, BX)
	OTHERS(32, AX)
	SHLQ    $32, AX
	ORQ     AX, BX
	NOTQ    BX
	LEAQ    (DI)(R9*4), R8
	POPCNTQ BX, AX
	ADDQ    AX, R9

	// Four are written whether or not there are so many, as a branch on their number would be a guess.
four:
	TAKE(0)
	TAKE(4)
	TAKE(8)
	TAKE(12)
	LEAQ 16(R8), R8
	JNZ  four

	ADDQ $64, SI
	ADDQ $64, DX
	SUBQ $64, CX
	JNZ  step

	VZEROUPPER
	MOVQ R9, found+56(FP)
	RET
