// Reads a variant's estimate and findings from a report.
#include "runtime/tune/watch.h"

#include <math.h>
#include <ptxvm/check.h>
#include <ptxvm/profile.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

// The report also sees what other threads launch meanwhile.
static ptxvm_status read_estimate(ptxvm_report report, const char *symbol,
                                  ptxvm_tune_variant *variant) {
  const ptxvm_profile *profile = NULL;
  TRY(ptxvm_report_get_profile(report, &profile));
  for (size_t i = 0; i < profile->kernel_count; i++) {
    const ptxvm_kernel_profile *kernel = profile->kernels[i];
    if (strcmp(kernel->symbol, symbol) != 0) continue;
    variant->estimated_seconds = round(kernel->estimated_seconds * 1e9) * 1e-9; // As it is stored.
    if (kernel->registers) variant->registers = kernel->registers;
    snprintf(variant->limiter, sizeof variant->limiter, "%s", kernel->limiter);
  }
  return PTXVM_OK;
}

static ptxvm_status read_findings(ptxvm_report report, ptxvm_tune_variant *variant) {
  const ptxvm_finding *const *findings = NULL;
  size_t count = 0;
  TRY(ptxvm_report_get_findings(report, &findings, &count));
  if (count == 0) return PTXVM_OK;
  variant->outcome = PTXVM_TUNE_CHECK_FAILED;
  const ptxvm_finding_site *site = findings[0]->site;
  if (site && site->source_line)
    snprintf(variant->reason, sizeof variant->reason, "%s:%u: %s", site->source_file,
             site->source_line, findings[0]->message);
  else
    snprintf(variant->reason, sizeof variant->reason, "%s", findings[0]->message);
  return PTXVM_OK;
}

static ptxvm_status launch_under(ptxvm_report report, const tune_launch *launch, bool check,
                                 ptxvm_tune_variant *variant) {
  const ptxvm_function_info *info = NULL;
  TRY(ptxvm_function_get_info(launch->function, &info));
  TRY(ptxvm_function_launch(launch->function, &launch->options, launch->args, launch->arg_count));
  TRY(ptxvm_context_synchronize(launch->context));
  TRY(ptxvm_report_end(report));
  TRY(read_estimate(report, info->symbol, variant));
  return check ? read_findings(report, variant) : PTXVM_OK;
}

ptxvm_status tune_watch(const tune_launch *launch, bool check, ptxvm_tune_variant *variant) {
  ptxvm_report report;
  const ptxvm_report_options options = {.check = check, .profile = true};
  ptxvm_status status = ptxvm_report_begin(launch->context, &options, &report);
  if (status != PTXVM_OK) return status == PTXVM_ERROR_INVALID_STATE && !check ? PTXVM_OK : status;
  status = launch_under(report, launch, check, variant);
  error_hold();
  ptxvm_report_release(report);
  error_unhold();
  return status;
}
