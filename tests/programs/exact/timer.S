/* Spins TIMES times under a timer of PERIOD microseconds, and writes the number of signals. */
#include "asm.inc"

_start:
	on_signal SIGALRM, handler
	set_timer timer
	spin TIMES
	block_alarms
	output signals, 8
	exit 0

/* With its restorer: 4 instructions, of which 1 is a branch. */
handler:
	inc qword ptr [rip + signals]
	ret

	.data
timer:	.quad 0, PERIOD, 0, PERIOD
signals:
	.quad 0
