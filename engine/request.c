#include "engine/request.h"

#include "engine/pages.h"
#include "engine/verify.h"
#include "engine/viewer.h"

bool gf_request_add_branch(gf_request *request, const gpufilter_branch *callers, gf_error *error) {
    gpufilter_branch wanted;
    gf_import_struct(&wanted, sizeof wanted, callers);
    if (!callers->size)
        return gf_fail(error, GPUFILTER_BAD_ARGUMENT, "a branch's `size` is not set");
    gf_branch *branch = &request->branches[request->count++];
    branch->encodes = wanted.target != GPUFILTER_TO_PIXELS;
    branch->target.path = wanted.path;
    if (!gf_job_init(&branch->job, request->context, wanted.chain, wanted.options, error) ||
        !gf_check_range(wanted.target, 0, GPUFILTER_TO_PIXELS, "target", error))
        return false;
    return (wanted.target == GPUFILTER_TO_FILE) == (wanted.path != NULL) ||
           gf_fail(error, GPUFILTER_BAD_ARGUMENT,
                   wanted.path ? "only a file target has a path" : "the output is NULL");
}

static void hand_over(gf_branch *branch, gpufilter_outcome *outcome) {
    if (branch->job.options.check_only || branch->picture.borrowed || branch->target.path)
        return;
    if (branch->encodes) {
        outcome->bytes = gf_file_take(&branch->target.output.file);
    } else {
        outcome->image = gf_image_of(&branch->picture.frame);
        branch->picture.frame.pixels.data = NULL;
    }
}

static void return_kept_memory(gf_request *request) {
    if (request->kept_device_bytes)
        gf_budget_return(&request->kept_gpu->budget, request->kept_device_bytes);
    if (request->kept_host_bytes)
        gf_budget_return(&request->context->budget, request->kept_host_bytes);
    request->kept_host_bytes = request->kept_device_bytes = 0;
}

// `failure` is NULL on success.
static void end_branch(gf_request *request, gf_branch *branch, const gf_error *failure) {
    const gf_route *route = &request->route;
    gpufilter_result *result = &branch->job.result;
    gpufilter_outcome outcome = {sizeof outcome, NULL, result};
    gf_error error;
    if (route->backend && !branch->transcodes) {
        result->backend = route->backend;
        result->gpu = route->backend == GPUFILTER_BACKEND_GPU && route->gpu ? route->gpu->index : 0;
        result->gpu_failure = route->gpu_failure;
        memcpy(result->reason, route->reason, sizeof result->reason);
    }
    if (failure) {
        error = *failure;
        gf_name_page(branch, &error);
        error.path = error.path ? error.path : request->from.path;
        outcome.error = &error;
    } else {
        hand_over(branch, &outcome);
    }
    gf_branch_close(branch);
    branch->ended = true;
    if (++request->ended == request->count) {
        gf_input_close(&request->input);
        return_kept_memory(request);
        gf_route_end(&request->route);
    }
    request->on_end(request, branch, &outcome);
}

static void end_all(gf_request *request, const gf_error *failure) {
    for (size_t i = 0; i < request->count; i++)
        if (!request->branches[i].ended)
            end_branch(request, &request->branches[i], failure);
}

// Pages are taken in order, since an animation can only be played forwards.
static int next_page(const gf_request *request) {
    int page = INT_MAX;
    for (const gf_branch *branch = request->branches; branch < request->branches + request->count; branch++)
        page = branch->ended ? page : GF_MIN(page, branch->job.reading.page);
    return page;
}

static bool is_due(const gf_branch *branch, int page) {
    return !branch->ended && branch->job.reading.page == page;
}

// Lists the branches of the next page: all, or the first with those that can share its decoding.
static gf_branch *list_branches(gf_request *request, bool all) {
    bool shares = request->route.decodes_once && !gf_input_is_picture(&request->input);
    gf_branch *first = NULL, **link = &first;
    int page = next_page(request);
    for (gf_branch *branch = request->branches; branch < request->branches + request->count; branch++) {
        if (!is_due(branch, page) ||
            (first && !all && !(shares && gf_decode_alike(&first->job, &branch->job))))
            continue;
        *link = branch;
        link = &branch->next;
    }
    *link = NULL;
    return first;
}

static bool check_own_place(const gf_request *request, const gf_branch *branch, gf_error *error) {
    const gf_target *target = &branch->target;
    for (const gf_branch *other = request->branches; target->path && other < branch; other++)
        if (other->target.path && !other->ended && gf_outputs_collide(&other->target.output, &target->output))
            return gf_on_target(
                target, gf_fail(error, GPUFILTER_BAD_ARGUMENT, "an earlier branch is written there"), error);
    return true;
}

// A pipe in a data set would hold up its tensor, and past any cancel.
static bool open_source(gf_request *request, gf_error *error) {
    return (request->branches->slot ? gf_source_open_regular : gf_source_open)(&request->input.source,
                                                                               &request->from, error);
}

static void open_all(gf_request *request) {
    gf_input *input = &request->input;
    gf_error error;
    request->opened_at = gf_now();
    if (!gf_job_check_cancelled(&request->branches->job, &error) ||
        (!gf_input_is_picture(input) && !open_source(request, &error))) {
        end_all(request, &error);
        return;
    }
    for (size_t i = 0; i < request->count; i++) {
        gf_branch *branch = &request->branches[i];
        if (!gf_branch_examine(branch, input, request->count == 1, &error) ||
            !check_own_place(request, branch, &error))
            end_branch(request, branch, &error);
    }
    request->step = GF_TO_PLAN;
}

static void end_attempt(gf_request *request) {
    const gf_attempt *attempt = &request->attempt;
    gf_input_rest(&request->input);
    if (attempt->reserved && request->input.lingers) {
        request->kept_host_bytes = attempt->host_bytes;
        request->kept_device_bytes = attempt->device_bytes;
        request->kept_gpu = attempt->gpu;
        gf_budget_overdraw(&request->context->budget, attempt->host_bytes);
        if (attempt->device_bytes)
            gf_budget_overdraw(&attempt->gpu->budget, attempt->device_bytes);
    }
    gf_attempt_end(&request->attempt, request->context, request->stranded);
    request->stranded = false;
    request->step = GF_TO_PLAN;
}

// All that the budget pays for is freed before the budget is returned, and the last commit comes after that.
static void leave_branch(gf_request *request, const gf_error *failure) {
    gf_attempt *attempt = &request->attempt;
    gf_branch *branch = attempt->current;
    bool is_trunk = branch == attempt->trunk;
    gf_schedule_free(&branch->schedule);
    attempt->current = branch->next;
    request->step = GF_TO_START;
    if (is_trunk)
        return;
    gf_branch_rest(branch, !failure);
    if (!attempt->current)
        end_attempt(request);
    gf_error error;
    if (!failure && gf_turn_page(branch))
        return;
    if (!failure && !gf_branch_commit(branch, &request->input, &error))
        failure = &error;
    end_branch(request, branch, failure);
}

static void abandon_attempt(gf_request *request) {
    if (request->attempt.current != request->attempt.trunk)
        gf_branch_rest(request->attempt.current, false);
    end_attempt(request);
}

// The one place where a failure is either got round or final.
static void fail(gf_request *request, const gf_error *error) {
    gf_attempt *attempt = &request->attempt;
    gf_branch *branch = attempt->current;
    gf_obstacle obstacle = {attempt->decoder.refusal, attempt->lacks_room, branch == attempt->trunk};
    if (gf_route_fall_back(&request->route, &branch->job, obstacle, error))
        abandon_attempt(request);
    else
        leave_branch(request, error);
}

static bool conclude_run(gf_request *request, gf_error *error) {
    gf_input *input = &request->input;
    gf_branch *branch = request->attempt.current;
    if (input->reader == &branch->job) {
        for (gf_branch *served = branch; served; served = served->next)
            gf_branch_take_notes(served, &input->decoder.reader);
        gf_input_rest(input);
    }
    return (!gf_verifies(branch) || gf_verify(branch, input, error)) && gf_branch_keep_page(branch, error);
}

static bool run(gf_request *request, gf_error *error) {
    gf_branch *branch = request->attempt.current;
    if (request->step == GF_TO_START) {
        if (!gf_attempt_equip(&request->attempt, error))
            return false;
        request->input.touched = true;
        gf_run_init(&request->run, &branch->schedule, &branch->job);
        request->step = GF_TO_RESUME;
    }
    gf_progress progress = gf_run_resume(&request->run, error);
    request->stranded |= request->run.ring.unsettled;
    if (progress != GF_FINISHED)
        return progress == GF_NEEDS_WAVE;
    if (!conclude_run(request, error))
        return false;
    leave_branch(request, NULL);
    return true;
}

// False if it prepared any, since that may have ended them or moved them on.
static bool are_prepared(gf_request *request) {
    int page = next_page(request);
    bool all = true;
    for (gf_branch *branch = request->branches; branch < request->branches + request->count; branch++) {
        if (!is_due(branch, page) || branch->prepared)
            continue;
        for (const gf_branch *other = request->branches; other < branch; other++)
            if (is_due(other, page) && other->prepared)
                gf_inherit_findings(branch, other);
        gf_error error;
        double begun = gf_now();
        bool finished = false, ok = gf_prepare_branch(branch, &request->input, &finished, &error);
        if (!ok || finished)
            end_branch(request, branch, ok ? NULL : &error);
        else if (all && !branch->picture.borrowed)
            gf_job_span(&branch->job, "open", -1, request->route.backend ? begun : request->opened_at,
                        gf_now());
        all = false;
    }
    return all;
}

static bool wants_later_page(const gf_request *request) {
    int page = next_page(request);
    for (const gf_branch *branch = request->branches; branch < request->branches + request->count; branch++)
        if (!branch->ended && GF_MAX(branch->last_page, branch->job.reading.page) > page)
            return true;
    return false;
}

static bool plan(gf_request *request, gf_error *error) {
    gf_input *input = &request->input;
    if (!are_prepared(request))
        return true;
    if (!request->route.backend &&
        !gf_route_choose(&request->route, input, list_branches(request, true), error)) {
        end_all(request, error);
        return true;
    }
    input->lingers = wants_later_page(request);
    request->step = GF_TO_RESERVE;
    return gf_attempt_plan(&request->attempt, &request->route, input, list_branches(request, false),
                           request->branches + request->count, error);
}

// A page that needs no more than the last one had does not wait. Any other holds nothing while it does.
static bool reserve(gf_request *request, gf_patience patience, bool gpu_is_full, gf_error *error) {
    gf_attempt *attempt = &request->attempt;
    bool covered = request->kept_host_bytes && attempt->host_bytes <= request->kept_host_bytes &&
                   attempt->device_bytes <= request->kept_device_bytes && attempt->gpu == request->kept_gpu;
    if (!covered)
        return_kept_memory(request);
    bool ok = gf_attempt_reserve(attempt, covered ? GF_OVERDRAW : patience, gpu_is_full && !covered, error);
    return_kept_memory(request);
    return ok;
}

static gf_halt advance(gf_request *request, gf_traffic traffic, gf_patience patience) {
    gf_attempt *attempt = &request->attempt;
    if (request->step == GF_TO_OPEN)
        open_all(request);
    while (request->ended < request->count) {
        gf_error error;
        bool ok;
        if (request->step == GF_TO_PLAN) {
            request->input.may_wait = patience == GF_WAIT_FOR_ROOM && !request->kept_host_bytes;
            ok = plan(request, &error);
        } else if (request->step == GF_TO_RESERVE) {
            ok = reserve(request, patience, traffic.is_full, &error);
            if (!ok || attempt->reserved)
                request->step = GF_TO_START;
            else if (attempt->gpu_is_full && gf_route_overflow(&request->route, traffic.wave_seconds))
                abandon_attempt(request);
            else
                return GF_AWAITS_MEMORY;
        } else {
            ok = run(request, &error);
            if (ok && request->step == GF_TO_RESUME)
                return GF_AWAITS_WAVE;
        }
        if (!ok)
            fail(request, &error);
    }
    return GF_ENDED;
}

static _Thread_local int depth;

bool gf_is_inside_request(void) {
    return depth > 0;
}

bool gf_enter_request(void) {
    return depth++ > 0;
}

void gf_leave_request(void) {
    depth--;
}

gf_halt gf_request_advance(gf_request *request, gf_traffic traffic) {
    gf_halt halt = advance(request, traffic,
                           gf_enter_request() ? GF_OVERDRAW
                           : traffic.any_away ? GF_DO_WITHOUT
                                              : GF_WAIT_FOR_ROOM);
    gf_leave_request();
    return halt;
}
