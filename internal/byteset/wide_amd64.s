#include "textflag.h"

// MATCHING gives each of 32 bytes the bits of the patterns that allow it.
#define MATCHING(offset, high, low, to) \
	VMOVDQU offset(SI), to; \
	VPSRLW  $4, to, Y11;    \
	VPAND   Y6, to, to;     \
	VPAND   Y6, Y11, Y11;   \
	VPSHUFB to, low, to;    \
	VPSHUFB Y11, high, Y11; \
	VPAND   Y11, to, to

// FOLLOWED keeps the bits of the patterns that allow the next two bytes too.
#define FOLLOWED(second, third, to) \
	MATCHING(second, Y2, Y3, Y10); \
	VPAND Y10, to, to;             \
	MATCHING(third, Y4, Y5, Y10);  \
	VPAND Y10, to, to

// TAKE writes the place of the lowest bit of BX, and clears that bit.
#define TAKE(offset) \
	TZCNTQ BX, AX;         \
	ADDL   DX, AX;         \
	MOVL   AX, offset(R8); \
	BLSRQ  BX, BX

// func findAVX2(allowed *[3][2][16]byte, single bool, places []int32, text string, base int) (found int)
TEXT ·findAVX2(SB), NOSPLIT, $0-72
	MOVQ           allowed+0(FP), AX
	MOVBLZX        single+8(FP), R10
	MOVQ           places_base+16(FP), DI
	MOVQ           text_base+40(FP), SI
	MOVQ           text_len+48(FP), CX
	MOVQ           base+56(FP), DX
	VBROADCASTI128 (AX), Y0
	VBROADCASTI128 16(AX), Y1
	VBROADCASTI128 32(AX), Y2
	VBROADCASTI128 48(AX), Y3
	VBROADCASTI128 64(AX), Y4
	VBROADCASTI128 80(AX), Y5
	MOVL           $15, AX
	VMOVD          AX, X6
	VPBROADCASTB   X6, Y6
	VPXOR          Y7, Y7, Y7
	XORL           R9, R9

step:
	MATCHING(0, Y0, Y1, Y8)
	MATCHING(32, Y0, Y1, Y9)
	TESTL R10, R10
	JNZ   matched
	FOLLOWED(1, 2, Y8)
	FOLLOWED(33, 34, Y9)

matched:
	VPCMPEQB  Y7, Y8, Y8
	VPCMPEQB  Y7, Y9, Y9
	VPMOVMSKB Y8, BX
	VPMOVMSKB Y9, AX
	SHLQ      $32, AX
	ORQ       AX, BX
	NOTQ      BX
	LEAQ      (DI)(R9*4), R8
	POPCNTQ   BX, AX
	ADDQ      AX, R9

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
	MOVQ R9, found+64(FP)
	RET
