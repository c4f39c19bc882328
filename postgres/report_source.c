/* For drop-in: says which source a server on this machine will use. */
#include <instr_time.h>
#include <stdio.h>

int
main(void)
{
	instr_time_info info;
	int status = instr_time_init();
	if (status != 0)
		printf("Warning: %s.\n", instr_time_strerror(status));
	instr_time_get_info(&info);
	printf("This machine will use %s: %s", info.effective_name, info.reason_text);
	if (info.kernel_clocksource[0])
		printf(" (clocksource: %s)", info.kernel_clocksource);
	puts(".");
}
