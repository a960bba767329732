#include "crash/windows/modules.h"

#include <string.h>
#include <winternl.h>

/* Ends the walk of a list that the crash has bent into a loop. */
#define MODULES_MAX 8192

struct codeview_record {
	char magic[4];
	GUID guid;
	DWORD age;
};

size_t crash_readable_size(uint64_t address)
{
	MEMORY_BASIC_INFORMATION region;

	if (!VirtualQuery(crash_pointer(address), &region, sizeof(region)) ||
	    region.State != MEM_COMMIT ||
	    (region.Protect & (PAGE_NOACCESS | PAGE_GUARD | PAGE_EXECUTE)))
		return 0;
	return (uintptr_t)region.BaseAddress + region.RegionSize - address;
}

bool crash_is_code(uint64_t address)
{
	MEMORY_BASIC_INFORMATION region;

	return VirtualQuery(crash_pointer(address), &region, sizeof(region)) &&
	       region.State == MEM_COMMIT &&
	       (region.Protect & (PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE |
				  PAGE_EXECUTE_WRITECOPY));
}

static const void *readable(uint64_t address, size_t size)
{
	return crash_readable_size(address) >= size ? crash_pointer(address) : NULL;
}

static const struct codeview_record *find_codeview(uint64_t base)
{
	const IMAGE_DOS_HEADER *dos = readable(base, sizeof(*dos));
	const IMAGE_NT_HEADERS *nt = dos ? readable(base + dos->e_lfanew, sizeof(*nt)) : NULL;
	const IMAGE_DATA_DIRECTORY *directory;
	const IMAGE_DEBUG_DIRECTORY *entries;

	if (!nt || nt->OptionalHeader.NumberOfRvaAndSizes <= IMAGE_DIRECTORY_ENTRY_DEBUG)
		return NULL;
	directory = &nt->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG];
	entries = readable(base + directory->VirtualAddress, directory->Size);
	for (size_t i = 0; entries && i < directory->Size / sizeof(*entries); i++) {
		const struct codeview_record *record =
			readable(base + entries[i].AddressOfRawData, sizeof(*record));

		if (entries[i].Type == IMAGE_DEBUG_TYPE_CODEVIEW && record &&
		    memcmp(record->magic, "RSDS", 4) == 0)
			return record;
	}
	return NULL;
}

static char *put_hex(char *out, DWORD value, int digits)
{
	while (digits--)
		*out++ = "0123456789abcdef"[value >> 4 * digits & 15];
	return out;
}

static void spell_build_id(const struct codeview_record *record, char *out)
{
	if (record) {
		int digits = 1;

		out = put_hex(out, record->guid.Data1, 8);
		out = put_hex(out, record->guid.Data2, 4);
		out = put_hex(out, record->guid.Data3, 4);
		for (size_t i = 0; i < sizeof(record->guid.Data4); i++)
			out = put_hex(out, record->guid.Data4[i], 2);
		while (digits < 8 && record->age >> 4 * digits)
			digits++;
		out = put_hex(out, record->age, digits);
	}
	*out = '\0';
}

#ifdef __GNUC__
/* GCC 12 takes NtCurrentTeb's offset in a segment for a null pointer. */
#pragma GCC diagnostic ignored "-Warray-bounds"
#endif

/* GetModuleFileName would be shorter, but it takes the loader's lock. */
bool crash_module_at(uint64_t address, struct crash_module *module)
{
	const LIST_ENTRY *head =
		&NtCurrentTeb()->ProcessEnvironmentBlock->Ldr->InMemoryOrderModuleList;
	const LIST_ENTRY *link = head->Flink;
	MEMORY_BASIC_INFORMATION region;

	if (!VirtualQuery(crash_pointer(address), &region, sizeof(region)) ||
	    region.Type != MEM_IMAGE)
		return false;
	for (int i = 0; i < MODULES_MAX && link != head; i++, link = link->Flink) {
		const LDR_DATA_TABLE_ENTRY *entry = readable(
			(uintptr_t)link - offsetof(LDR_DATA_TABLE_ENTRY, InMemoryOrderLinks),
			offsetof(LDR_DATA_TABLE_ENTRY, FullDllName) + sizeof(UNICODE_STRING));

		if (!entry)
			return false;
		if (entry->DllBase != region.AllocationBase)
			continue;
		if (!readable((uintptr_t)entry->FullDllName.Buffer, entry->FullDllName.Length))
			return false;
		module->base = (uintptr_t)entry->DllBase;
		crash_to_utf8(entry->FullDllName.Buffer,
			      entry->FullDllName.Length / sizeof(wchar_t), module->path);
		spell_build_id(find_codeview(module->base), module->build_id);
		return true;
	}
	return false;
}
