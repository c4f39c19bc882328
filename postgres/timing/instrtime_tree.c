/*
 * Walking a plan without changing it, and finding data that belongs to a query.
 * SPDX-License-Identifier: MIT
 */
#include "postgres.h"

#include "instrtime_timing.h"

static PlanState *
get_array_element(PlanState **nodes, int count, int index)
{
	return index < count ? nodes[index] : NULL;
}

/*
 * Returns NULL past the last child. It leaves out subplans, which the server's walk visits once for
 * each expression that uses them.
 */
PlanState *
instrtime_get_child(const PlanState *node, int index)
{
	if (outerPlanState(node) != NULL && index-- == 0)
		return outerPlanState(node);
	if (innerPlanState(node) != NULL && index-- == 0)
		return innerPlanState(node);
	switch (nodeTag(node))
	{
		case T_AppendState:
			return get_array_element(((AppendState *) node)->appendplans,
									 ((AppendState *) node)->as_nplans, index);
		case T_MergeAppendState:
			return get_array_element(((MergeAppendState *) node)->mergeplans,
									 ((MergeAppendState *) node)->ms_nplans, index);
		case T_BitmapAndState:
			return get_array_element(((BitmapAndState *) node)->bitmapplans,
									 ((BitmapAndState *) node)->nplans, index);
		case T_BitmapOrState:
			return get_array_element(((BitmapOrState *) node)->bitmapplans,
									 ((BitmapOrState *) node)->nplans, index);
		case T_SubqueryScanState:
			return get_array_element(&((SubqueryScanState *) node)->subplan, 1, index);
		case T_CustomScanState:
			return index < list_length(((CustomScanState *) node)->custom_ps) ?
					   list_nth(((CustomScanState *) node)->custom_ps, index) :
					   NULL;
		default:
			return NULL;
	}
}

/* Advances *index, which starts at 0. Returns NULL past the last root. */
PlanState *
instrtime_get_root(const QueryDesc *query, int *index)
{
	List *subplans = query->estate->es_subplanstates;
	PlanState *root = *index == 0 ? query->planstate : NULL;

	/* An unused subplan leaves a null element. */
	while (root == NULL && *index <= list_length(subplans))
		if ((root = list_nth(subplans, *index - 1)) == NULL)
			++*index;
	++*index;
	return root;
}

/*
 * The query's memory context holds the only list that lasts exactly as long as the query. `key`
 * also runs, with `value`, when that memory is freed.
 */
void
instrtime_attach_to_query(EState *estate, MemoryContextCallback *attachment,
						  MemoryContextCallbackFunction key, void *value)
{
	*attachment = (MemoryContextCallback){.func = key, .arg = value};
	MemoryContextRegisterResetCallback(estate->es_query_cxt, attachment);
}

void *
instrtime_find_attachment(const EState *estate, MemoryContextCallbackFunction key)
{
	MemoryContextCallback *attachment = estate->es_query_cxt->reset_cbs;

	while (attachment != NULL && attachment->func != key)
		attachment = attachment->next;
	return attachment != NULL ? attachment->arg : NULL;
}
