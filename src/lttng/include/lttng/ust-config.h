/* Build systems look for this file. None of the options that LTTng-UST lists in it is on. */
