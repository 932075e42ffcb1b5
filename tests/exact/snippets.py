"""The pieces that random programs are made of, as assembly with holes.

{a} {b}    two general registers ({a32}, {a16}, {a8}: their low parts); never rcx, r14 or r15
{x} {y}    the numbers of two vector registers
{m}        memory: rip-relative, near the code or far from it, or through fs
{cc} {op}  a condition; an arithmetic instruction that writes all the flags
{i7} {i31} {i64} {bit}   constants
{n}        a number of repeats, by which the rest of the piece is multiplied
{line}     straight code that leaves rcx and the stack alone
{flat}     code that leaves the stack alone
{tangle}   small loops that overlap at random, with any number of ways in and out
{body}     any code; {function} is a function made of it
@name      a label of this piece

r14 counts loops, and whoever changes it restores it. No flag is read while it is undefined,
unless every CPU computes it from the operands alone.
"""

LINES = [
    "{op} {a}, {b}",
    "{op} {a32}, {i31}",
    "{op} {a8}, {b8}",
    "{op} {a16}, {i7}",
    "{op} {a}, r14",
    "{op} {a}, {m}",
    "{op} {m}, {a32}",
    "{op} qword ptr {m}, {i31}",
    "{op} byte ptr {m}, {i7}",
    "test {a}, {b}",
    "test r14b, {bit}",
    "test dword ptr {m}, {i31}",
    "neg {a}",
    "lock xadd {m}, {a}",
    "lock cmpxchg {m}, {a}",
    "popcnt {a}, {m}",
    "imul {a}, {m}, {i31}; set{overflow} {b8}; add {a}, {b}",
    "mul qword ptr {m}; adc {a}, rdx",
    # These leave the flags as they are.
    "movabs {a}, {i64}",
    "mov {a}, {m}",
    "mov {m}, {a}",
    "mov word ptr {m}, {i7}",
    "mov ah, {m}",
    "xchg {m}, {a}",
    "lea {a}, [{a} + 4 * {b} + {i31}]",
    "lea {a}, [rip + above + {i7}]",
    "lea {a32}, [rip + below]",
    "lea {a}, [rip]",
    "not {a}",
    "bswap {a}",
    "nop dword ptr [rip + 0x7fffffff]",
    "prefetcht0 {m}",
    "endbr64",
    "fold {a}",
    # These write some of the flags, or none if a count is zero.
    "inc {a}",
    "dec dword ptr {m}",
    "stc",
    "cmc",
    "sahf",
    "shl {a}, cl",
    "sar dword ptr {m}, cl",
    "shld {a}, {b}, cl",
    "shr {a}, {bit}",
    "shl {a}, 0",
    "shl {a32}, 32",
    "rol {a}, 1",
    "rcr {a}, 1",
    "bt {a}, {b}; setz {b8}; adc {a}, {b}",
    "btc qword ptr {m}, {bit}; cmovnz {a}, {b}; sbb {a}, {b}",
    # These read them.
    "fold_flags",
    "fold_flags",
    "set{cc} {a8}",
    "set{cc} byte ptr {m}",
    "cmov{cc} {a}, {m}",
    "movdqu xmm{x}, {m}",
    "paddq xmm{x}, xmm{y}",
    "pshufd xmm{x}, {m}, {i7}",
    "movq {a}, xmm{x}",
    "movq xmm{x}, {a}",
    "ucomisd xmm{x}, {m}",
    "fild dword ptr {m}; fld1; fcomip st, st(1); fcmovb st, st(0); fistp dword ptr {m}",
]

# By the name that /proc/cpuinfo has for the extension.
EXTENSION_LINES = {
    "avx2": [
        "vpaddd ymm{x}, ymm{y}, {m}",
        "vmovdqu {m}, ymm{x}",
        "vpermq ymm{x}, {m}, {i7}",
        "vptest ymm{x}, ymm{y}",
        "vpmovmskb {a32}, ymm{x}",
        "vpblendvb ymm{x}, ymm{y}, {m}, ymm{x}",
    ],
    "avx512f": [
        "vpternlogq zmm{x}, zmm{y}, {m}, {i7}",
        "kmovw k1, {a32}; vpaddd zmm{x}{{k1}}, zmm{y}, dword ptr {m}{{1to16}}",
        "vpcmpd k2, zmm{x}, {m}, 1; kortestw k2, k2",
    ],
    "avx512bw": ["vpcmpub k3, zmm{x}, {m}, 1; kmovq {a}, k3", "vpermw zmm{x}, zmm{y}, {m}"],
    "avx512vbmi": ["vpermb zmm{x}, zmm{y}, {m}"],
    "avx512_vbmi2": ["vpshldq zmm{x}, zmm{y}, {m}, {i7}"],
    "avx512ifma": ["vpmadd52luq zmm{x}, zmm{y}, {m}"],
    "avx512_vnni": ["vpdpbusd zmm{x}, zmm{y}, {m}"],
    "avx512_bf16": ["vcvtne2ps2bf16 zmm{x}, zmm{y}, {m}"],
    "avx512_fp16": ["vminph zmm{x}, zmm{y}, {m}"],
    "avx512_vpopcntdq": ["vpopcntq zmm{x}, {m}"],
    "avx512_vp2intersect": ["vp2intersectd k2, zmm{x}, {m}; kmovw {a32}, k3"],
    "avx_vnni": ["{{vex}} vpdpbusd ymm{x}, ymm{y}, {m}"],
    "fma": ["vfmadd231pd ymm{x}, ymm{y}, {m}"],
    "f16c": ["vcvtps2ph xmmword ptr {m}, ymm{x}, 0"],
    "gfni": ["gf2p8affineqb xmm{x}, xmm{y}, {i7}"],
    "vaes": ["vaesenc ymm{x}, ymm{y}, {m}"],
    "vpclmulqdq": ["vpclmulqdq ymm{x}, ymm{y}, {m}, 1"],
    "bmi2": ["mulx {a}, {b}, {m}", "rorx {a}, {m}, {bit}", "shlx {a}, {m}, {b}"],
    "adx": ["adcx {a}, {m}", "adox {a}, {b}"],
    "aes": ["aesenc xmm{x}, {m}"],
    "sha_ni": ["sha256rnds2 xmm{x}, {m}"],
    "sse4_2": ["crc32 {a}, qword ptr {m}"],
}

STRINGS = "lea rsi, [rip + nearby + {i7}]; lea rdi, [rip + above + {i7}]; "
TABLE = ".pushsection .rodata; @table: %s; .popsection"
# Picks one of four by the loop counter, with the flags kept.
CHOICE = "movzx eax, r14b; lea rdx, [rip + modulo_4]; movzx eax, byte ptr [rdx + rax]; "
FOUR_CASES = "@0: {flat}; @1: {flat}; jmp @end; @2: {flat}; jmp @end; @3: {flat}; @end:"


def faulting(code):
    return f"lea {{a}}, [rip + @go]; mov [rip + resume], {{a}}; {{line}}; {code}; {{line}}; @go:"


FLAT = [
    "{line}",
    "mov ecx, {bit}",
    "mov ecx, 0",
    "xchg rcx, {a}; fold rcx",
    # rcx is overwritten, whole or in part, or used with no mention of it.
    "mov rcx, {m}; {line}",
    "lea rcx, [rip + above + {i7}]; {line}",
    "mov r11, {a}; lea rcx, [rip + below]; mov ecx, {m}; add rcx, r11",
    "movzx ecx, {a8}; {line}; lea ecx, [rcx + {i7}]",
    "xor ecx, ecx; {line}",
    "xor {a32}, {a32}",
    "mov cx, {m}; {line}; mov ch, {m}",
    "cmov{cc} ecx, {a32}",
    "mov {a32}, 0; bsf rcx, {a}; test {a}, {a}",
    "cmpxchg16b [rip + nearby]",
    "lea rcx, [rip + @to]; j{cc} @on; {line}; @on: jmp rcx; ud2; @to:",
    "j{cc} @end; {flat}; @end:",
    "j{cc} @else; {flat}; jmp @end; @else: {flat}; @end:",
    "j{cc} @end; j{cc} @end; {line}; j{cc} @end; {line}; @end: fold_flags",
    "j{cc} @next; @next:",
    # Far more code than the translator expects, so that a short branch over it does not reach.
    "j{cc} @end; lea r11, [r11 + rcx]; .rept 5; mov ah, [rip + above]; .endr; @end:",
    "jmp @forth; @back: {line}; jmp @end; @forth: {line}; j{cc} @back; @end:",
    "jrcxz @end; {line}; @end:",
    "jecxz @end; {line}; @end:",
    "mov ecx, {n}; @top: {line}; loop @top",
    "mov ecx, {n}; @top: {line}; loope @top; fold rcx",
    "mov ecx, {n}; @top: {line}; loopne @top; fold rcx",
    "mov ecx, {n}; @top: loop @top",
    "mov ecx, {n}; @top: dec ecx; jnz @top",
    "mov ecx, {n}; @top: adc {a}, {m}; dec ecx; jnz @top",
    "mov ecx, {n}; @top: {line}; sub ecx, 1; ja @top",
    "mov ecx, {n}; @top: {line}; j{cc} @out; {line}; dec ecx; jg @top; @out: fold rcx",
    "mov ecx, {n}; @top: jrcxz @out; lea ecx, [rcx - 1]; {line}; jmp @top; @out:",
    "mov ecx, {n}; j{cc} @mid; @top: {line}; @mid: {line}; dec ecx; jnz @top",
    "{tangle}",
    STRINGS + "mov ecx, {bit}; rep movsb; fold rdi",
    STRINGS + "mov ecx, 0; repe cmpsb",
    STRINGS + "mov ecx, {bit}; repe cmpsw; fold rcx",
    STRINGS + "mov ecx, {bit}; repne scasb; fold rcx",
    STRINGS + "lea rdi, [rdi + 256]; mov ecx, {bit}; std; jmp @on; @on: rep stosd; cld",
    # r11 gets the flags, with the trap flag of whoever steps.
    "system __NR_getuid; fold rcx; fold_flags; and r11d, STATUS_FLAGS",
    # Jumps into the middle of an instruction: over a prefix, and into a constant.
    "j{cc} @in + 1; @in: lock inc dword ptr [rip + nearby]",
    "j{cc} @in + 1; @in: .byte 0xb8; inc eax; inc edx",
    ".byte 0xeb; inc eax",
    # Bytes that are never reached, where a translator may guess that there is code.
    "jmp @end; .quad {i64}; @end:",
    "stc; jc @end; .byte 0x06, 0x0f, 0x04; @end:",
    "clc; jc . + 0x7000000",
    "lea {a}, [rip + @to]; jmp {a}; ud2; @to:",
    "lea {a}, [rip + @0]; lea {b}, [rip + @1]; cmov{cc} {a}, {b}; jmp {a}; @0: {flat}; @1:",
    "jmp [rip + @table]; int3; @to: " + TABLE % ".quad @to",
    "lea r10, [rip + @table - 8]; jmp [r10 + 8]; @to: " + TABLE % ".quad @to",
    "lea rax, [rip + @table]; mov r10d, 1; jmp [rax + 8 * r10]; @to: " + TABLE % ".quad 0, @to",
    "lea r10, [rip + @table]; shr r10, 1; jmp [r10 + r10]; @to: test eax, eax; "
    ".pushsection .rodata; .balign 8; @table: .quad @to; .popsection",
    CHOICE
    + "lea rdx, [rip + @table]; jmp [rdx + 8 * rax]; "
    + FOUR_CASES
    + TABLE % ".quad @0, @1, @2, @3",
    CHOICE
    + "lea rdx, [rip + @table]; movsxd rax, dword ptr [rdx + 4 * rax]; add rax, rdx; "
    + "notrack jmp rax; "
    + FOUR_CASES
    + TABLE % ".long @0 - @table, @1 - @table, @2 - @table, @3 - @table",
]

# A tangle is a start, and then parts that each end in a branch. One that goes back counts down.
TANGLE_START = "mov ecx, {n}"
FORWARD = ["j{cc} %s", "test cl, 1; jz %s", "test cl, 6; jnz %s", "jmp %s"]
BACKWARD = ["dec ecx; jg %s", "sub ecx, 1; jle @out; j{cc} %s", "dec ecx; js @out; jmp %s"]

# These leave the cache, which is dear.
DETOURS = [
    "mov edi, 0; mov esi, 0; system __NR_munmap; fold rcx; and r11d, STATUS_FLAGS",
    "mov edi, 0; system __NR_uname; fold rax; and r11d, STATUS_FLAGS",
    faulting("mov {b}, ds:[{i7}]"),
    faulting("{op} {b}, ds:[{i7}]"),
    faulting("mov ecx, ds:[{i7}]"),
    faulting("mov r10, [rip + above + 4096]"),
    faulting("mov r11, [rip + above + 4096]"),
    faulting("{op} [rip + noise], {b}"),
    faulting("mov [rip + _start], {b}"),
    faulting("movaps xmm{x}, [rip + above + 1]"),
    faulting("mov {b}, [rip + above + 4096]"),
    faulting("ud2"),
    faulting("int3"),
    faulting("cmp rsp, 0; jz @on; int3; @on: nop dword ptr [rax]"),
    faulting("hlt"),
    faulting("mov ecx, 0; div ecx"),
    faulting("jmp qword ptr ds:[{i7}]"),
    faulting("mov {b32}, {i7}; jmp {b}"),
    faulting("mov eax, {i7}; call [rax]"),
    faulting("lea rsi, [rip + noise]; lea rdi, [rip + above + 4090]; mov ecx, 9; rep movsb"),
]

# Each round takes another of 1,024 ways. Each is longer than a unit, and so has an exit to link.
NEVER_TWICE = (
    ".pushsection .data; @turn: .long 0; .popsection; imul eax, [rip + @turn], 2048; "
    "inc dword ptr [rip + @turn]; lea rdx, [rip + @first]; add rdx, rax; jmp rdx; "
    ".balign 2048; @first: .rept 1024; .rept 365; %s; .endr; jmp @end; .balign 2048; .endr; "
    "@end: fold rcx; fold r10; fold r11"
)

# A function that has one of two constants by turns, and is called with the flags given. Its page
# becomes writable in the first round; later ones ask for a size of 0.
CHANGING = (
    ".pushsection .data; @size: .long 1; .popsection; xor esi, esi; xchg esi, [rip + @size]; "
    "lea rdi, [rip + @f]; and rdi, -4096; mov edx, 7; system __NR_mprotect; mov r11, rdi; "
    "jmp @on; .balign 8; @f: lea rax, [rax + {i7} + 128]; @last: ret; @on: "
    ".rept 2; not byte ptr [rip + @last - 4]; push %s; popfq; movabs rax, {i64}; call @f; "
    "fold rax; fold rcx; fold_flags; .endr"
)

LOOP = "push r14; mov r14d, {n}; %s; pop r14"
ANY = [
    "{flat}",
    "j{cc} @end; {body}; @end:",
    "j{cc} @else; {body}; jmp @end; @else: {body}; @end:",
    LOOP % "@top: {body}; dec r14; jnz @top",
    LOOP % "jmp @test; @top: {body}; @test: sub r14, 1; jae @top",
    LOOP % "@top: dec r14; js @out; {body}; j{cc} @top; {body}; jmp @top; @out:",
    LOOP % "@top: {body}; mov rcx, r14; lea r14, [r14 - 1]; jrcxz @out; jmp @top; @out:",
    LOOP % "@top: call {function}; {line}; call {function}; dec r14; jnz @top",
    "push {n}; @top: {body}; dec qword ptr [rsp]; jnz @top; pop {a}",
    "call {function}",
    "call {function}; fold_flags",
    "lea {a}, [rip + {function}]; call {a}; fold_flags",
    "lea rcx, [rip + {function}]; {line}; call rcx",
    "push {a}; call {function}; pop rcx",
    "call [rip + @table]; " + TABLE % ".quad {function}",
    "lea {a}, [rip + {function}]; push {a}; call [rsp]; pop {b}",
    "lea {a}, [rip + {function}]; mov [rsp - 8], {a}; call [rsp - 8]",
    "lea {a}, [rip + {function}]; mov [rip + below], {a}; call [rip + below]",
    CHOICE
    + "lea rdx, [rip + @table]; call [rdx + 8 * rax]; "
    + TABLE % ".quad {function}, {function}, {function}, {function}",
    "push {a}; push {b}; call @f; jmp @end; @f: {body}; ret 16; @end:",
    # What a return has popped is still there, whether a call has noted the way or not.
    LOOP % "@top: push {a}; push {b}; call @f; xor {a}, [rsp - 8]; add {b}, [rsp - 16]; "
    "sub {a}, [rsp - 24]; dec r14; jnz @top; jmp @end; @f: {line}; ret 16; @end:",
    "push {a}; lea {b}, [rip + @to]; push {b}; {line}; ret 8; int3; "
    "@to: xor {a}, [rsp - 8]; add {b}, [rsp - 16]",
    "lea {a}, [rip + @table]; mov {b32}, 1; call [{a} + 8 * {b}]; " + TABLE % ".quad 0, {function}",
    "lea r10, [rip + @table]; mov r11d, 1; call [r10 + 8 * r11]; " + TABLE % ".quad 0, {function}",
    "call @f; jmp @end; @f: {line}; jmp {function}; @end:",
    LOOP % "call @f; jmp @end; @f: {line}; dec r14; jz @r; call @f; {line}; @r: rep ret; @end:",
    # Return addresses that are read, changed, made up and dropped.
    "call @here; @here: pop {a}; fold {a}",
    "call @f; jmp @end; @f: mov {a}, [rsp]; fold {a}; {body}; ret; @end:",
    "call @f; ud2; jmp @end; @f: add qword ptr [rsp], 2; ret; @end:",
    "call @f; {body}; jmp @end; @f: lea {a}, [rip + @end]; j{cc} @r; mov [rsp], {a}; "
    "@r: ret; @end:",
    "lea {a}, [rip + @to]; push {a}; {line}; ret; int3; @to:",
    "call @f; jmp @end; @f: call @g; ud2; @g: lea rsp, [rsp + 8]; {line}; ret; @end:",
    "call @f; jmp @end; @f: pop rcx; {line}; jmp rcx; @end:",
    # The red zone, with its first and its last word.
    "mov [rsp - 8], {a}; mov [rsp - 128], {b}; {flat}; xor {a}, [rsp - 8]; add {b}, [rsp - 128]",
    "pushfq; and qword ptr [rsp], STATUS_FLAGS; pop {a}",
    "and {a32}, STATUS_FLAGS; push {a}; popfq",
    # With the flag that makes unaligned accesses fault, as the JVM sets it to identify the CPU.
    "and {a32}, STATUS_FLAGS; bts {a32}, 18; push {a}; popfq; j{cc} @skip; lea {b}, [{a} + {i7}];"
    "@skip: call @f; jmp @end; @f: ret; @end: btr {a32}, 18; and {a32}, -1; push {a}; popfq",
    "push qword ptr {m}; {body}; pop qword ptr {m}",
    "enter 16, 0; push rbp; {body}; pop rbp; leave",
]
