"""The numbers of R's serialization format, which "R Internals" describes under Serialization Formats.

Every item starts with an integer of flags. Its lowest byte is the item's type.
"""

SYMBOL, PAIRLIST, CLOSURE, ENVIRONMENT, PROMISE, LANGUAGE, SPECIAL, BUILTIN, TEXT, LOGICAL = range(1, 11)
INTEGER, DOUBLE, COMPLEX, CHARACTER, DOTS = range(13, 18)
LIST, EXPRESSION, BYTE_CODE, EXTERNAL_POINTER, WEAK_REFERENCE, RAW, S4 = range(19, 26)
ALTREP, PAIRLIST_WITH_ATTRIBUTES, LANGUAGE_WITH_ATTRIBUTES, BASE_ENVIRONMENT, EMPTY_ENVIRONMENT = range(238, 243)
SHARED_CELL_USE, SHARED_CELL_DEFINITION = 243, 244
PERSISTENT, PACKAGE, NAMESPACE, BASE_NAMESPACE, MISSING_ARGUMENT, UNBOUND, GLOBAL_ENVIRONMENT = range(247, 254)
NULL, REFERENCE = 254, 255

HAS_CLASS, HAS_ATTRIBUTES, HAS_TAG = 1 << 8, 1 << 9, 1 << 10
IS_LATIN_1, IS_UTF_8, IS_ASCII = 1 << 14, 1 << 15, 1 << 18

# What R's typeof calls each type.
KINDS = {
    SYMBOL: "symbol",
    PAIRLIST: "pairlist",
    CLOSURE: "closure",
    PROMISE: "promise",
    LANGUAGE: "language",
    SPECIAL: "special",
    BUILTIN: "builtin",
    LOGICAL: "logical",
    INTEGER: "integer",
    DOUBLE: "double",
    COMPLEX: "complex",
    CHARACTER: "character",
    DOTS: "pairlist",
    LIST: "list",
    EXPRESSION: "expression",
    BYTE_CODE: "bytecode",
    EXTERNAL_POINTER: "externalptr",
    WEAK_REFERENCE: "weakref",
    RAW: "raw",
    S4: "S4",
}
DTYPES = {LOGICAL: "i4", INTEGER: "i4", DOUBLE: "f8", COMPLEX: "c16", RAW: "u1"}
