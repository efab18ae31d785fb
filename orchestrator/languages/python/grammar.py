"""Python's syntax."""

import warnings

from orchestrator.languages.grammar import Grammar, NodeKinds


def _compiles(source: bytes) -> bool:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, "script", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


GRAMMAR = Grammar(
    module="tree_sitter_python",
    kinds=NodeKinds(
        comments="comment",
        imports="import_statement import_from_statement future_import_statement",
        selective_imports="import_from_statement",
        blocks="module block",
        unwrappable="if_statement for_statement while_statement with_statement try_statement",
        definitions="function_definition class_definition",
        anonymous_functions="lambda",
        decorations="decorated_definition",
        binders="assignment for_statement for_in_clause named_expression as_pattern_target",
        target_lists="""
            parameters lambda_parameters argument_list pattern_list tuple_pattern list_pattern
            parenthesized_expression
        """,
        target_wrappers="""
            typed_parameter default_parameter typed_default_parameter list_splat_pattern
            dictionary_splat_pattern
        """,
        field_accesses="attribute",
        keyword_arguments="keyword_argument",
    ),
    compiles=_compiles,
    empty_block=b"pass",
)
