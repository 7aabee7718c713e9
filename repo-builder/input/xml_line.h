/* The line that Expat has reached. From release 2.9, the older call is deprecated. */
#pragma once

#include <expat.h>

static inline unsigned long xml_line(XML_Parser parser)
{
#if XML_MAJOR_VERSION * 100 + XML_MINOR_VERSION >= 209
    return (unsigned long)XML_GetCurrentLineNumber64(parser);
#else
    return (unsigned long)XML_GetCurrentLineNumber(parser);
#endif
}
