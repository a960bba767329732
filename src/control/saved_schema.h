/* The elements of LTTng 2.13's session.xsd. Less is required here, and more contexts are known. */
#pragma once

#include "control/saved_xml.h"

extern const struct element saved_schema;
