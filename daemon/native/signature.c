/* Declared signatures. Rust and Go give each type a name; C's are spelled out from their parts. */
#include <dwarf.h>

#include "debug_info.h"
#include "wick/types.h"

enum {
    MOST_TYPE_PARTS = 32,
    MOST_CALLBACK_PARAMETERS = 16,
};

typedef struct {
    nt_debug_info *info;
    const char *language;
} speller;

/* A function type's parameters are spelled by another function than its own, and theirs not at
 * all, so that nothing recurses. */
typedef void parameter_speller(const speller *with, Dwarf_Die *function_type, GString *text);

static bool is_language(const speller *with, const char *language) {
    return g_str_equal(with->language, language);
}

static char *type_name(const speller *with, Dwarf_Die *type) {
    int tag = dwarf_tag(type);
    if (!is_language(with, "c"))
        return nt_abridge(nt_qualified_name(with->info, type));
    const char *keyword = tag == DW_TAG_structure_type     ? "struct "
                          : tag == DW_TAG_union_type       ? "union "
                          : tag == DW_TAG_enumeration_type ? "enum "
                                                           : "";
    return g_strconcat(keyword, dwarf_diename(type) ? dwarf_diename(type) : "{unnamed}", NULL);
}

static void append_bounds(Dwarf_Die *array, GString *text) {
    Dwarf_Die range;
    for (int end = dwarf_child(array, &range); !end; end = dwarf_siblingof(&range, &range)) {
        Dwarf_Attribute value;
        Dwarf_Word bound;
        if (dwarf_formudata(dwarf_attr(&range, DW_AT_count, &value), &bound) == 0)
            g_string_append_printf(text, "[%ju]", (uintmax_t)bound);
        else if (dwarf_formudata(dwarf_attr(&range, DW_AT_upper_bound, &value), &bound) == 0)
            g_string_append_printf(text, "[%ju]", (uintmax_t)bound + 1);
        else
            g_string_append(text, "[]");
    }
}

/* Qualifiers wait in `qualifiers` for the pointer or the name that they apply to. */
static void add_pointer(GString *declarator, GString *qualifiers, const char *symbol) {
    if (qualifiers->len && !declarator->len)
        g_string_truncate(qualifiers, qualifiers->len - 1);
    g_string_prepend(declarator, qualifiers->str);
    g_string_prepend(declarator, symbol);
    g_string_truncate(qualifiers, 0);
}

static void bracket_pointer(GString *declarator) {
    if (declarator->str[0] == '*' || declarator->str[0] == '&')
        g_string_append_c(g_string_prepend_c(declarator, '('), ')');
}

/* The type of `owner`. A declarator grows outward from where the variable's name would be. */
static char *spell(const speller *with, Dwarf_Die *owner, parameter_speller *parameters) {
    g_autoptr(GString) declarator = g_string_new(NULL);
    g_autoptr(GString) qualifiers = g_string_new(NULL);
    g_autofree char *name = NULL;
    Dwarf_Die type = *owner;
    for (int part = 0; !name && part < MOST_TYPE_PARTS && nt_follow(&type, DW_AT_type, &type);
         part++) {
        nt_follow(&type, DW_AT_signature, &type);
        switch (dwarf_hasattr(&type, DW_AT_name) ? DW_TAG_typedef : dwarf_tag(&type)) {
        case DW_TAG_const_type:
            g_string_prepend(qualifiers, "const ");
            break;
        case DW_TAG_volatile_type:
            g_string_append(qualifiers, "volatile ");
            break;
        case DW_TAG_atomic_type:
            g_string_append(qualifiers, "_Atomic ");
            break;
        case DW_TAG_restrict_type:
            break;
        case DW_TAG_pointer_type:
            add_pointer(declarator, qualifiers, "*");
            break;
        case DW_TAG_reference_type:
            add_pointer(declarator, qualifiers, "&");
            break;
        case DW_TAG_rvalue_reference_type:
            add_pointer(declarator, qualifiers, "&&");
            break;
        case DW_TAG_array_type:
            bracket_pointer(declarator);
            append_bounds(&type, declarator);
            break;
        case DW_TAG_subroutine_type:
            bracket_pointer(declarator);
            parameters(with, &type, declarator);
            break;
        default:
            name = type_name(with, &type);
        }
    }
    const char *nothing = is_language(with, "rust") ? "()" : "void";
    return g_strconcat(qualifiers->str, name ? name : nothing, declarator->len ? " " : "",
                       declarator->str, NULL);
}

static void omit_parameters(const speller *with G_GNUC_UNUSED,
                            Dwarf_Die *function_type G_GNUC_UNUSED, GString *text) {
    g_string_append(text, "(…)");
}

static void spell_parameters(const speller *with, Dwarf_Die *function_type, GString *text) {
    g_string_append_c(text, '(');
    Dwarf_Die child;
    int count = 0;
    for (int end = dwarf_child(function_type, &child); !end && count < MOST_CALLBACK_PARAMETERS;
         end = dwarf_siblingof(&child, &child)) {
        g_autofree char *type = dwarf_tag(&child) == DW_TAG_formal_parameter
                                    ? spell(with, &child, omit_parameters)
                                    : g_strdup("...");
        g_string_append_printf(text, "%s%s", count++ ? ", " : "", type);
    }
    g_string_append(text, !count && is_language(with, "c") ? "void)" : ")");
}

static bool has_flag(Dwarf_Die *entry, unsigned attribute) {
    Dwarf_Attribute value;
    bool flag = false;
    return dwarf_formflag(dwarf_attr_integrate(entry, attribute, &value), &flag) == 0 && flag;
}

/* With -g1 or line tables only, every function looks as if it took and returned nothing. */
static bool unit_has_types(Dwarf_Die *function) {
    Dwarf_Die unit, child;
    if (!dwarf_diecu(function, &unit, NULL, NULL))
        return false;
    for (int end = dwarf_child(&unit, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_base_type || tag == DW_TAG_pointer_type || tag == DW_TAG_imported_unit)
            return true;
    }
    return false;
}

typedef struct {
    wk_module *module;
    speller with;
    GArray *parameters; /* wk_declared_parameter */
    GPtrArray *results; /* Go lists them among the parameters */
} collector;

static void add_parameter(collector *into, Dwarf_Die *entry) {
    int tag = dwarf_tag(entry);
    if ((tag != DW_TAG_formal_parameter && tag != DW_TAG_unspecified_parameters) ||
        into->parameters->len >= WK_MAX_PARAMETERS)
        return;
    wk_declared_parameter parameter = {"...", ""};
    if (tag == DW_TAG_formal_parameter) {
        g_autofree char *type = spell(&into->with, entry, spell_parameters);
        const char *name = dwarf_diename(entry) ? dwarf_diename(entry) : "";
        parameter = (wk_declared_parameter){nt_keep_string(into->module, name),
                                            nt_keep_string(into->module, type)};
    }
    if (has_flag(entry, DW_AT_variable_parameter) && is_language(&into->with, "go"))
        g_ptr_array_add(into->results, (char *)parameter.type);
    else if (!has_flag(entry, DW_AT_artificial) || g_str_equal(parameter.name, "this"))
        g_array_append_val(into->parameters, parameter);
}

static char *spell_result(const collector *from, Dwarf_Die *function) {
    if (!is_language(&from->with, "go"))
        return spell(&from->with, function, spell_parameters);
    bool several = from->results->len > 1;
    g_ptr_array_add(from->results, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)from->results->pdata);
    return g_strdup_printf(several ? "(%s)" : "%s", list);
}

const wk_declared_signature *nt_signature_of(wk_module *module, Dwarf_Die *function) {
    /* An optimised copy may have lost parameters, or have them in another order. */
    Dwarf_Die origin = *function, child, member;
    for (int step = 0; step < 4 && nt_follow(&origin, DW_AT_abstract_origin, &origin); step++) {
    }
    const char *language = nt_language_of(&origin);
    if (g_str_equal(language, "native")) /* the units that dwz makes name no language */
        language = nt_language_of(function);
    if (g_str_equal(language, "native") || g_str_equal(language, "fortran"))
        return NULL;
    g_autoptr(GArray) parameters = g_array_new(false, false, sizeof(wk_declared_parameter));
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    collector all = {module, {module->names->debug_info, language}, parameters, results};
    for (int end = dwarf_child(&origin, &child); !end; end = dwarf_siblingof(&child, &child)) {
        add_parameter(&all, &child);
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            for (int last = dwarf_child(&child, &member); !last;
                 last = dwarf_siblingof(&member, &member))
                add_parameter(&all, &member);
    }
    if (!parameters->len && !is_language(&all.with, "go") &&
        !dwarf_hasattr_integrate(&origin, DW_AT_type) && !has_flag(&origin, DW_AT_prototyped) &&
        !unit_has_types(&origin))
        return NULL;
    g_autofree char *returns = spell_result(&all, &origin);
    wk_declared_signature signature = {
        nt_keep_string(module, returns),
        parameters->len,
        nt_keep(module, parameters->data, parameters->len * sizeof(wk_declared_parameter)),
    };
    return nt_keep(module, &signature, sizeof signature);
}
