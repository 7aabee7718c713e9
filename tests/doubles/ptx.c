#include "ptx.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMES = 256, MOST_INSTRUCTIONS = 256, MOST_OPERANDS = 4, LONGEST_WORD = 96 };
enum { MOST_STEPS = 10000 };
#define BLANKS " \t\r\n"

enum operation {
    MOVE,
    LOAD_PARAMETER,
    LOAD,
    STORE,
    ADD,
    MULTIPLY_WIDE,
    MULTIPLY_ADD,
    SHIFT_LEFT,
    AT_LEAST,
    LESS,
    TO_FLOAT,
    FUSED_MULTIPLY_ADD,
    BRANCH,
    RETURN
};

/* `bits` is the width of the result. */
static const struct opcode {
    const char *spellings;
    enum operation operation;
    int operand_count, bits;
} opcodes[] = {
    {" mov.u32 mov.b32 ", MOVE, 2, 32},
    {" mov.u64 mov.b64 cvta.to.global.u64 cvt.u64.u32 ", MOVE, 2, 64},
    {" ld.param.u32 ld.param.b32 ", LOAD_PARAMETER, 2, 32},
    {" ld.param.u64 ld.param.b64 ", LOAD_PARAMETER, 2, 64},
    {" ld.f32 ld.global.f32 ld.global.b32 ld.global.nc.f32 ", LOAD, 2, 32},
    {" st.f32 st.global.f32 st.global.b32 ", STORE, 2, 32},
    {" add.u32 add.s32 ", ADD, 3, 32},
    {" add.u64 add.s64 ", ADD, 3, 64},
    {" mul.wide.u32 ", MULTIPLY_WIDE, 3, 64},
    {" mad.lo.u32 mad.lo.s32 ", MULTIPLY_ADD, 4, 32},
    {" shl.b64 ", SHIFT_LEFT, 3, 64},
    {" setp.ge.u32 ", AT_LEAST, 3, 1},
    {" setp.lt.u32 ", LESS, 3, 1},
    {" cvt.rn.f32.u32 ", TO_FLOAT, 2, 32},
    {" fma.rn.f32 ", FUSED_MULTIPLY_ADD, 4, 32},
    {" bra bra.uni ", BRANCH, 1, 0},
    {" ret ", RETURN, 0, 0},
};

/* A register, a parameter, a label or a number. The first three are the thread's coordinates. */
struct name {
    char text[LONGEST_WORD];
    enum { UNDECLARED, REGISTER, PARAMETER, LABEL, NUMBER } kind;
    int bits;
    uint64_t value; /* a parameter's place, a label's instruction, or the number */
};
enum { BLOCK_INDEX, BLOCK_SIZE, THREAD_INDEX };

struct instruction {
    const struct opcode *opcode;
    int guard; /* a name, or -1 */
    int operands[MOST_OPERANDS];
};

struct ptx_kernel {
    char name[LONGEST_WORD];
    struct name names[MOST_NAMES];
    struct instruction code[MOST_INSTRUCTIONS];
    int name_count, length, parameter_bits[MOST_OPERANDS * 2];
    size_t parameter_count;
};

static int find_name(struct ptx_kernel *kernel, const char *text)
{
    for (int i = 0; i < kernel->name_count; i++)
        if (strcmp(kernel->names[i].text, text) == 0)
            return i;
    if (kernel->name_count == MOST_NAMES)
        abort();
    struct name *name = &kernel->names[kernel->name_count];
    char *end = NULL;
    snprintf(name->text, sizeof name->text, "%s", text);
    name->value = strtoull(text, &end, 0);
    name->kind = *end ? UNDECLARED : NUMBER;
    return kernel->name_count++;
}

static void declare(struct ptx_kernel *kernel, const char *text, int kind, int bits, uint64_t value)
{
    struct name *name = &kernel->names[find_name(kernel, text)];
    name->kind = kind;
    name->bits = bits;
    name->value = value;
}

static int bits_of(const char *type)
{
    return strcmp(type, ".pred") == 0 ? 1 : (int)strtol(type + 2, NULL, 10);
}

/* ".reg .u32 %a, %b" or ".reg .b32 %r<6>", after ".reg". */
static void declare_registers(struct ptx_kernel *kernel, char **rest)
{
    const char *type = strtok_r(NULL, BLANKS, rest);
    for (char *word; type && (word = strtok_r(NULL, BLANKS ",", rest));) {
        char *range = strchr(word, '<'), numbered[LONGEST_WORD];
        if (!range) {
            declare(kernel, word, REGISTER, bits_of(type), 0);
            continue;
        }
        for (long i = strtol(range + 1, NULL, 10); i-- > 0;) {
            snprintf(numbered, sizeof numbered, "%.*s%ld", (int)(range - word), word, i);
            declare(kernel, numbered, REGISTER, bits_of(type), 0);
        }
    }
}

static const struct opcode *find_opcode(const char *word)
{
    char padded[LONGEST_WORD];
    snprintf(padded, sizeof padded, " %s ", word);
    for (size_t i = 0; i < sizeof opcodes / sizeof *opcodes; i++)
        if (strstr(opcodes[i].spellings, padded))
            return &opcodes[i];
    return NULL;
}

/* Returns the word that is wrong, or NULL. */
static const char *parse_statement(struct ptx_kernel *kernel, char *statement)
{
    char *rest = NULL, *word = strtok_r(statement, BLANKS, &rest);
    for (; word && word[strlen(word) - 1] == ':'; word = strtok_r(NULL, BLANKS, &rest)) {
        word[strlen(word) - 1] = '\0';
        declare(kernel, word, LABEL, 0, (uint64_t)kernel->length);
    }
    if (word && strcmp(word, ".reg") == 0)
        declare_registers(kernel, &rest);
    if (!word || strcmp(word, ".reg") == 0)
        return NULL;
    struct instruction instruction = {.guard = -1};
    if (*word == '@') {
        instruction.guard = find_name(kernel, word + 1);
        word = strtok_r(NULL, BLANKS, &rest);
    }
    instruction.opcode = word ? find_opcode(word) : NULL;
    if (!instruction.opcode || kernel->length == MOST_INSTRUCTIONS)
        return word ? word : "@";
    int count = 0;
    for (const char *operand; (operand = strtok_r(NULL, BLANKS ",[]", &rest)); count++)
        if (count < MOST_OPERANDS)
            instruction.operands[count] = find_name(kernel, operand);
    kernel->code[kernel->length++] = instruction;
    return count == instruction.opcode->operand_count ? NULL : word;
}

/* Each is ".param .u64 name", with perhaps more attributes before the name. */
static void parse_parameters(struct ptx_kernel *kernel, char *list)
{
    const size_t most = sizeof kernel->parameter_bits / sizeof *kernel->parameter_bits;
    char *rest = NULL, type[LONGEST_WORD];
    for (char *one = strtok_r(list, ",", &rest); one && kernel->parameter_count < most;
         one = strtok_r(NULL, ",", &rest)) {
        char *inner = NULL, *last = NULL;
        if (sscanf(one, " .param %95s", type) != 1)
            continue;
        for (char *word = strtok_r(one, BLANKS, &inner); word;
             word = strtok_r(NULL, BLANKS, &inner))
            last = word;
        kernel->parameter_bits[kernel->parameter_count] = bits_of(type);
        declare(kernel, last ? last : "", PARAMETER, bits_of(type), kernel->parameter_count++);
    }
}

/* Every name is declared, and every result has its register's width. */
static const char *check_names(const struct ptx_kernel *kernel)
{
    for (int i = 0; i < kernel->name_count; i++)
        if (kernel->names[i].kind == UNDECLARED)
            return kernel->names[i].text;
    for (const struct instruction *at = kernel->code; at < kernel->code + kernel->length; at++) {
        enum operation operation = at->opcode->operation;
        const struct name *result = &kernel->names[at->operands[operation == STORE]];
        const struct name *source = &kernel->names[at->operands[1]];
        if (at->opcode->bits && (result->kind != REGISTER || result->bits != at->opcode->bits))
            return result->text;
        if (operation == LOAD_PARAMETER &&
            (source->kind != PARAMETER || source->bits != result->bits))
            return source->text;
        if (operation == BRANCH && result->kind != LABEL)
            return result->text;
    }
    return NULL;
}

static const char *parse_text(struct ptx_kernel *kernel, char *text)
{
    for (char *comment; (comment = strstr(text, "//"));)
        memset(comment, ' ', strcspn(comment, "\n"));
    char *entry = strstr(text, ".entry"), *opening = entry ? strchr(entry, '(') : NULL;
    char *closing = opening ? strchr(opening, ')') : NULL;
    char *body = closing ? strchr(closing, '{') : NULL, *end = body ? strchr(body, '}') : NULL;
    if (!end || !strstr(text, ".version") || !strstr(text, ".target sm_") ||
        !strstr(text, ".address_size 64") || sscanf(entry, ".entry %95[^( \n]", kernel->name) != 1)
        return "the heading";
    *closing = *end = '\0';
    declare(kernel, "%ctaid.x", REGISTER, 32, 0);
    declare(kernel, "%ntid.x", REGISTER, 32, 0);
    declare(kernel, "%tid.x", REGISTER, 32, 0);
    parse_parameters(kernel, opening + 1);
    char *rest = NULL;
    for (char *one = strtok_r(body + 1, ";", &rest); one; one = strtok_r(NULL, ";", &rest)) {
        const char *wrong = parse_statement(kernel, one);
        if (wrong)
            return wrong;
    }
    return check_names(kernel);
}

struct ptx_kernel *ptx_parse(const char *text, char *log, size_t log_size)
{
    struct ptx_kernel *kernel = calloc(1, sizeof *kernel);
    char *copy = strdup(text);
    const char *wrong = parse_text(kernel, copy);
    if (wrong) {
        snprintf(log, log_size, "the PTX is wrong at %s", wrong);
        free(kernel);
        kernel = NULL;
    }
    free(copy);
    return kernel;
}

const char *ptx_name(const struct ptx_kernel *kernel)
{
    return kernel->name;
}

size_t ptx_parameter_count(const struct ptx_kernel *kernel)
{
    return kernel->parameter_count;
}

size_t ptx_parameter_size(const struct ptx_kernel *kernel, size_t index)
{
    return (size_t)kernel->parameter_bits[index] / 8;
}

union word {
    uint32_t bits;
    float number;
};

static float as_float(uint64_t bits)
{
    return (union word){.bits = (uint32_t)bits}.number;
}

/* `in` are the operands after the first. */
static uint64_t compute(enum operation operation, const uint64_t in[3], ptx_memory_fn *memory)
{
    switch (operation) {
    case LOAD:
        return *(const uint32_t *)memory(in[0], sizeof(uint32_t));
    case ADD:
        return in[0] + in[1];
    case MULTIPLY_WIDE:
    case MULTIPLY_ADD:
        return in[0] * in[1] + in[2];
    case SHIFT_LEFT:
        return in[0] << (in[1] & 63);
    case AT_LEAST:
        return in[0] >= in[1];
    case LESS:
        return in[0] < in[1];
    case TO_FLOAT:
        return (union word){.number = (float)in[0]}.bits;
    case FUSED_MULTIPLY_ADD:
        return (union word){.number = fmaf(as_float(in[0]), as_float(in[1]), as_float(in[2]))}.bits;
    default:
        return in[0];
    }
}

struct thread {
    uint64_t values[MOST_NAMES];
    bool has_value[MOST_NAMES];
};

static bool run_thread(const struct ptx_kernel *kernel, struct thread *thread,
                       ptx_memory_fn *memory)
{
    for (int next = 0, steps = 0; next < kernel->length && steps < MOST_STEPS; steps++) {
        const struct instruction *at = &kernel->code[next++];
        enum operation operation = at->opcode->operation;
        uint64_t in[MOST_OPERANDS] = {0};
        if (at->guard >= 0 && !thread->has_value[at->guard])
            return false;
        if (at->guard >= 0 && !thread->values[at->guard])
            continue;
        bool has_result = operation != STORE && operation != BRANCH;
        for (int i = has_result; i < at->opcode->operand_count; i++) {
            if (!thread->has_value[at->operands[i]])
                return false;
            in[i] = thread->values[at->operands[i]];
        }
        if (operation == RETURN)
            return true;
        if (operation == BRANCH) {
            next = (int)in[0];
        } else if (operation == STORE) {
            *(uint32_t *)memory(in[0], sizeof(uint32_t)) = (uint32_t)in[1];
        } else {
            uint64_t mask = UINT64_MAX >> (64 - at->opcode->bits);
            thread->values[at->operands[0]] = compute(operation, in + 1, memory) & mask;
            thread->has_value[at->operands[0]] = true;
        }
    }
    return false;
}

bool ptx_run(const struct ptx_kernel *kernel, const uint64_t *parameters, unsigned blocks,
             unsigned block_size, ptx_memory_fn *memory)
{
    struct thread start = {0};
    for (int i = 0; i < kernel->name_count; i++) {
        const struct name *name = &kernel->names[i];
        start.has_value[i] = name->kind != REGISTER || i <= THREAD_INDEX;
        start.values[i] = name->kind == PARAMETER ? parameters[name->value] : name->value;
    }
    start.values[BLOCK_SIZE] = block_size;
    for (unsigned index = blocks * block_size; index-- > 0;) { /* no order is promised */
        struct thread thread = start;
        thread.values[BLOCK_INDEX] = index / block_size;
        thread.values[THREAD_INDEX] = index % block_size;
        if (!run_thread(kernel, &thread, memory))
            return false;
    }
    return true;
}
