#include "kernel/probe_place.h"

#include <ctype.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/os.h"
#include "base/util.h"
#include "control/location.h"

#define SYMBOL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

enum {
	SDT_NOTE_TYPE = 3,
};

void kernel_places_free(struct kernel_places *places)
{
	buffer_free(&places->words);
	cleanup_close(&places->file);
}

/* Without a list of symbols, the kernel has the last word. */
static bool kernel_may_have(const char *symbol)
{
	const size_t length = strlen(symbol);
	FILE *list = fopen("/proc/kallsyms", "re");
	char line[4 * LOCATION_NAME_SIZE];
	bool found = false;

	if (!list)
		return true;
	while (!found && fgets(line, sizeof(line), list)) {
		const char *type = strchr(line, ' ');

		found = type && type[1] && strchr("tTwW", type[1]) && type[2] == ' ' &&
			strncmp(type + 3, symbol, length) == 0 &&
			isspace((unsigned char)type[3 + length]);
	}
	fclose(list);
	return found;
}

bool kernel_places_in_kernel(const char *location, bool function, struct kernel_places *places,
			     struct error *error)
{
	struct kernel_location parts;

	if (!location_parse_kernel(location, &parts, error))
		return false;
	if (!*parts.symbol) {
		if (!(parts.offset >> 63))
			return fail(error, "usage", "%s is not an address in the kernel", location);
		buffer_printf(&places->words, "0x%" PRIx64 "\n", parts.offset);
	} else {
		if (parts.symbol[strspn(parts.symbol, SYMBOL_CHARACTERS)] ||
		    parts.offset > INT32_MAX)
			return fail(error, "usage",
				    "the probe location '%.100s' is not SYMBOL, SYMBOL+OFFSET or "
				    "an address",
				    location);
		if (function && parts.offset)
			return fail(error, "usage",
				    "%s is not the start of a function: use --probe for an offset",
				    location);
		if (!kernel_may_have(parts.symbol))
			return fail(error, "no-event", "this kernel has no function named %s",
				    parts.symbol);
		buffer_printf(&places->words, "%s+%" PRIu64 "\n", parts.symbol, parts.offset);
	}
	places->count = 1;
	return !places->words.failed || fail_memory(error);
}

struct search {
	Elf *elf;
	const char *path;     /* For messages. */
	const char *spelling; /* For the kernel. */
	const char *provider; /* Null when `name` is a symbol. */
	const char *name;
	uint64_t offsets[KERNEL_PROBE_MAX_PLACES];
	struct kernel_places *places;
};

static bool file_offset(Elf *elf, uint64_t address, unsigned permission, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & permission &&
		    address >= segment.p_vaddr && address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	return false;
}

static bool add_place(struct search *search, uint64_t address, uint64_t semaphore,
		      struct error *error)
{
	struct kernel_places *places = search->places;
	uint64_t offset, counter = 0;

	if (!file_offset(search->elf, address, PF_X, &offset))
		return fail(error, "usage", "%s is not in the loaded code of %s", search->name,
			    search->path);
	if (semaphore && !file_offset(search->elf, semaphore, PF_W, &counter))
		return fail(error, "usage", "the semaphore of %s is not in the data of %s",
			    search->name, search->path);
	for (unsigned i = 0; i < places->count; i++)
		if (search->offsets[i] == offset)
			return true;
	if (places->count == KERNEL_PROBE_MAX_PLACES)
		return fail(error, "usage", "%s is in more than %d places of %s", search->name,
			    KERNEL_PROBE_MAX_PLACES, search->path);
	search->offsets[places->count++] = offset;
	buffer_printf(&places->words, "%s:0x%" PRIx64, search->spelling, offset);
	if (semaphore)
		buffer_printf(&places->words, "(0x%" PRIx64 ")", counter);
	buffer_append(&places->words, "\n", 1);
	return !places->words.failed || fail_memory(error);
}

static bool search_symbols(struct search *search, Elf_Data *data, size_t strings,
			   struct error *error)
{
	const size_t length = strlen(search->name);
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(search->elf, strings, symbol.st_name);

		/* A version may follow the name. */
		if (!name || symbol.st_shndx == SHN_UNDEF ||
		    strncmp(name, search->name, length) != 0 ||
		    (name[length] && name[length] != '@'))
			continue;
		if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
			return fail(error, "usage",
				    "%s in %s is an indirect function, whose code is chosen when a "
				    "program starts: name the variant to probe",
				    search->name, search->path);
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
		    !add_place(search, symbol.st_value, 0, error))
			return false;
	}
	return true;
}

/* Where the section is that SDT notes measure from, which prelinking moves; zero if it is absent.
 */
static uint64_t sdt_base(Elf *elf)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return 0;
	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		const char *name = elf_strptr(elf, names, header.sh_name);

		if (name && strcmp(name, ".stapsdt.base") == 0)
			return header.sh_addr;
	}
	return 0;
}

static bool take_word(const char **at, const char *end, const char *word)
{
	const size_t size = strlen(word) + 1;

	if (end - *at < (ptrdiff_t)size || memcmp(*at, word, size) != 0)
		return false;
	*at += size;
	return true;
}

static uint64_t address_at(const char *at, size_t width)
{
	uint64_t wide;
	uint32_t narrow;

	memcpy(width == sizeof(wide) ? (void *)&wide : (void *)&narrow, at, width);
	return width == sizeof(wide) ? wide : narrow;
}

/* A note has the addresses of the probe, the base and the semaphore, and then the two names. */
static bool search_notes(struct search *search, Elf_Data *data, struct error *error)
{
	const size_t width = gelf_getclass(search->elf) == ELFCLASS64 ? 8 : 4;
	const uint64_t base = sdt_base(search->elf);
	size_t next = 0, owner_at, body_at;
	GElf_Nhdr note;

	while ((next = gelf_getnote(data, next, &note, &owner_at, &body_at))) {
		const char *owner = (const char *)data->d_buf + owner_at;
		const char *body = (const char *)data->d_buf + body_at;

		if (note.n_type != SDT_NOTE_TYPE || note.n_descsz < 3 * width ||
		    !take_word(&owner, owner + note.n_namesz, "stapsdt"))
			continue;

		const char *names = body + 3 * width;
		const uint64_t moved = base ? base - address_at(body + width, width) : 0;
		const uint64_t semaphore = address_at(body + 2 * width, width);

		if (take_word(&names, body + note.n_descsz, search->provider) &&
		    take_word(&names, body + note.n_descsz, search->name) &&
		    !add_place(search, address_at(body, width) + moved,
			       semaphore ? semaphore + moved : 0, error))
			return false;
	}
	return true;
}

static bool search_file(struct search *search, struct error *error)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	if (!search->elf || elf_kind(search->elf) != ELF_K_ELF)
		return fail(error, "usage", "%s is not an ELF program or library", search->path);
	while ((section = elf_nextscn(search->elf, section)) && gelf_getshdr(section, &header)) {
		const bool wanted = search->provider ? header.sh_type == SHT_NOTE
						     : header.sh_type == SHT_SYMTAB ||
							       header.sh_type == SHT_DYNSYM;
		Elf_Data *data = wanted ? elf_getdata(section, NULL) : NULL;

		if (data &&
		    !(search->provider ? search_notes(search, data, error)
				       : search_symbols(search, data, header.sh_link, error)))
			return false;
	}
	if (search->places->count)
		return true;
	if (search->provider)
		return fail(error, "no-event", "%s has no SDT probe %s:%s", search->path,
			    search->provider, search->name);
	return fail(error, "no-event", "%s defines no function named %s", search->path,
		    search->name);
}

bool kernel_places_in_file(const char *location, struct kernel_places *places, struct error *error)
{
	struct user_location parts;
	const char *path = parts.path;
	char spelling[PATH_MAX];
	struct search search = {
		.path = path, .spelling = spelling, .name = parts.name, .places = places
	};

	if (!location_parse_user(location, &parts, error))
		return false;
	search.provider = *parts.provider ? parts.provider : NULL;
	if (path[0] != '/')
		return fail(error, "usage", "the path of a probe must be absolute, unlike '%s'",
			    path);
	if (!realpath(path, spelling) ||
	    (places->file = os_open_regular(AT_FDCWD, spelling, O_RDONLY)) < 0)
		return fail_errno(error, "cannot open %s as a program or library", path);
	/* The kernel's syntax has no quotes. */
	if (spelling[strspn(spelling, SYMBOL_CHARACTERS "/-")] || strlen(spelling) > NAME_MAX)
		snprintf(spelling, sizeof(spelling), "/proc/self/fd/%d", places->file);

	elf_version(EV_CURRENT);
	search.elf = elf_begin(places->file, ELF_C_READ, NULL);
	const bool found = search_file(&search, error);

	elf_end(search.elf);
	return found;
}
