// A kernel's part of the HTML report. Its classes are styled in vm/observe/page.css.
#ifndef VM_OBSERVE_PROFILE_PAGE_H
#define VM_OBSERVE_PROFILE_PAGE_H

#include "base/strbuf.h"
#include "vm/observe/profile/records.h"

void page_append_kernel(const kernel_record *kernel, strbuf *out);

// An SVG picture of which lanes hit which sectors or banks.
void page_append_picture(const worst_access *worst, strbuf *out);

#endif
