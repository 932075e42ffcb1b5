#include "symbols/code.h"

#include "symbols/module.h"

struct code function_code(const struct function *function)
{
	const struct image *image = ((const struct module *)function->dso)->image;

	if (!image)
		return (struct code){ 0 };
	return (struct code){ image_bytes(image, function->start, function->size), image->machine,
			      image->modified };
}

const struct location *dso_location(const struct dso *dso, uint64_t address)
{
	struct module *module = (struct module *)dso;
	uint64_t offset;

	if (!module->image || !image_offset(module->image, address, &offset))
		return NULL;
	return &module_site(module, offset)->location;
}
