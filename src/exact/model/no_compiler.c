/* For an architecture whose steps are all interpreted. */
#include "exact/model/compiler.h"

struct compiler *compiler_create(struct simulator *simulator)
{
	(void)simulator;
	return NULL;
}

/* The rest need a compiler. */

void compiler_destroy(struct compiler *compiler)
{
	(void)compiler;
	abort();
}

void compiler_empty(struct compiler *compiler)
{
	(void)compiler;
	abort();
}

void compiler_add(struct compiler *compiler, struct step *from, struct step *step)
{
	(void)compiler, (void)from, (void)step;
	abort();
}

void compiler_note_variation(struct compiler *compiler, uint32_t site)
{
	(void)compiler, (void)site;
	abort();
}

struct compiled_run compiler_run(struct compiler *compiler, struct step *step,
				 const uint8_t *record, const uint8_t *end)
{
	(void)compiler, (void)step, (void)record, (void)end;
	abort();
}
