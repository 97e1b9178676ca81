// The standard's names, less the real mathematical functions, which are the global ones, and less
// those that std_additions.c defines. Each is in every libcu++ from CUDA 12.9 on.
#include "loader/jit/std_names.h"

// clang-format off
static const struct {
  const char *header;
  const char *needs; // Those that it includes, as far as programs rely on it.
  const char *names; // One that ends in + has a twin in _t, and one that ends in * a twin in _v.
} HEADERS[] = {
  {"algorithm", "utility",
   "adjacent_find all_of any_of binary_search clamp copy copy_backward copy_if copy_n count "
   "count_if equal equal_range fill fill_n find find_end find_first_of find_if find_if_not "
   "for_each for_each_n generate generate_n includes is_heap is_heap_until is_partitioned "
   "is_permutation is_sorted is_sorted_until iter_swap lexicographical_compare lower_bound "
   "make_heap max_element merge min_element minmax minmax_element mismatch move_backward "
   "next_permutation none_of partial_sort partial_sort_copy partition partition_copy "
   "partition_point pop_heap prev_permutation push_heap remove remove_copy remove_copy_if "
   "remove_if replace replace_copy replace_copy_if replace_if reverse reverse_copy rotate "
   "rotate_copy search search_n set_difference set_intersection set_symmetric_difference "
   "set_union sort_heap swap_ranges transform unique unique_copy upper_bound"},
  {"array", "utility",
   "array begin cbegin cend data empty end get rbegin rend size swap advance distance next prev"},
  {"atomic", "utility",
   "atomic atomic_bool atomic_flag atomic_int atomic_llong atomic_long atomic_ref atomic_size_t "
   "atomic_uint atomic_ullong atomic_ulong atomic_compare_exchange_strong "
   "atomic_compare_exchange_weak atomic_exchange atomic_fetch_add atomic_fetch_add_explicit "
   "atomic_fetch_and atomic_fetch_or atomic_fetch_sub atomic_fetch_xor atomic_load "
   "atomic_load_explicit atomic_signal_fence atomic_store atomic_store_explicit "
   "atomic_thread_fence memory_order memory_order_acq_rel memory_order_acquire "
   "memory_order_consume memory_order_relaxed memory_order_release memory_order_seq_cst"},
  {"bit", "type_traits",
   "bit_cast bit_ceil bit_floor bit_width countl_one countl_zero countr_one countr_zero endian "
   "has_single_bit popcount rotl rotr"},
  {"complex", "utility", ""},
  {"functional", "utility",
   "bit_and bit_not bit_or bit_xor cref divides greater_equal invoke less_equal logical_and "
   "logical_not logical_or mem_fn minus modulus multiplies negate not_equal_to not_fn ref "
   "reference_wrapper"},
  {"limits", "type_traits", "float_round_style"},
  {"numeric", "functional",
   "accumulate adjacent_difference exclusive_scan gcd inclusive_scan inner_product iota lcm "
   "midpoint partial_sum reduce transform_exclusive_scan transform_inclusive_scan "
   "transform_reduce"},
  {"tuple", "utility",
   "apply forward_as_tuple get ignore make_from_tuple make_tuple swap tie tuple tuple_cat"},
  {"type_traits", "cstddef",
   "add_const+ add_cv+ add_lvalue_reference+ add_pointer+ add_rvalue_reference+ add_volatile+ "
   "aligned_storage+ alignment_of* bool_constant conditional+ conjunction* decay+ disjunction* "
   "enable_if+ extent* false_type integral_constant invoke_result+ is_abstract* is_array* "
   "is_assignable* is_base_of* is_class* is_compound* is_const* is_constructible* is_convertible* "
   "is_copy_assignable* is_copy_constructible* is_default_constructible* is_destructible* "
   "is_empty* is_enum* is_function* is_fundamental* is_invocable* is_lvalue_reference* "
   "is_member_pointer* is_move_assignable* is_move_constructible* is_null_pointer* is_object* "
   "is_pointer* is_polymorphic* is_reference* is_rvalue_reference* is_same* is_scalar* "
   "is_standard_layout* is_trivial* is_trivially_constructible* is_trivially_copyable* "
   "is_trivially_destructible* is_union* is_void* is_volatile* make_signed+ make_unsigned+ "
   "negation* rank* remove_all_extents+ remove_const+ remove_cv+ remove_cvref+ remove_extent+ "
   "remove_pointer+ remove_reference+ remove_volatile+ true_type type_identity+ underlying_type+ "
   "void_t"},
  {"utility", "type_traits",
   "as_const declval exchange get in_place in_place_t index_sequence index_sequence_for "
   "integer_sequence make_index_sequence make_integer_sequence make_pair pair "
   "piecewise_construct tuple_element_t tuple_size_v"},
};
// clang-format on

static void write_declarations(const char *names, strbuf *out) {
  for (const char *at = names; *at; at += strspn(at, "+* ")) {
    const int length = (int)strcspn(at, "+* ");
    strbuf_printf(out, "using ::cuda::std::%.*s;\n", length, at);
    if (at[length] == '+' || at[length] == '*')
      strbuf_printf(out, "using ::cuda::std::%.*s_%c;\n", length, at,
                    at[length] == '+' ? 't' : 'v');
    at += length;
  }
}

void jit_std_names_write(const char *name, strbuf *out) {
  for (size_t i = 0; i < COUNT_OF(HEADERS); i++) {
    if (strcmp(HEADERS[i].header, name) != 0) continue;
    strbuf_printf(out, "#ifdef " JIT_STD_BY_NAME "\n#include <%s>\nnamespace std {\n",
                  HEADERS[i].needs);
    write_declarations(HEADERS[i].names, out);
    strbuf_puts(out, "}\n#endif\n");
  }
}
