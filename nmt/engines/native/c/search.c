// Sentences join the batch as others end, so each step has many rows until the queue runs out.
#include "search.h"

#include <math.h>
#include <stdlib.h>

// Sources are encoded together until they have this many tokens.
enum { ENCODER_TOKENS = 160 };
enum { NODES_AT_ONCE = 32, SHARED_ENDING = 3 };

// A sentence in the batch.
typedef struct {
    Request *request; // NULL while this place in the batch is free
    Source source;
    Node *nodes; // all that it has used
    double rank_to_beat;
} Sentence;

// The live hypotheses. Those of a sentence are adjacent, best first.
typedef struct {
    int count;
    Row *rows;
    float *totals;        // the log-probability of each
    Sentence **sentences; // of each
} Live;

typedef struct {
    const Settings *settings;
    const Queue *queue;
    Workspace work;
    Sentence *batch; // (settings->sentences)
    int batch_size;
    bool is_queue_empty;
    Live live, extended; // before and after a step
    Source **joining;    // (settings->sentences)
    float *logits;       // (rows, VOCABULARY_BLOCK)
    NextTokens *next;    // (rows)
    Steered *steered;    // (rows)
    Best extensions;     // of one sentence
    Node *spare_nodes;
    Arena arena;
} Search;

static Live new_live(Arena *arena, size_t rows) {
    Live live = {0};
    live.rows = allocate_uncleared(arena, rows, sizeof(Row));
    live.totals = allocate_uncleared(arena, rows, sizeof(float));
    live.sentences = allocate_uncleared(arena, rows, sizeof(Sentence *));
    return live;
}

static bool prepare(Search *search, const Model *model) {
    const Settings *settings = search->settings;
    Arena *arena = &search->arena;
    int rows = settings->sentences * settings->beam, source = settings->longest_source;
    int tokens = smaller(ENCODER_TOKENS + source, settings->sentences * source);
    int longest = larger(source, settings->forced_count + settings->longest_limit + 1);
    search->work = new_workspace(model, larger(rows, tokens), source, longest, arena);
    search->work.stop = search->queue->stop;
    search->batch = allocate(arena, (size_t)settings->sentences, sizeof(Sentence));
    search->joining = allocate(arena, (size_t)settings->sentences, sizeof(Source *));
    search->live = new_live(arena, (size_t)rows);
    search->extended = new_live(arena, (size_t)rows);
    search->logits = allocate_uncleared(arena, (size_t)rows, VOCABULARY_BLOCK * sizeof(float));
    search->steered = allocate_uncleared(arena, (size_t)rows, sizeof(Steered));
    size_t most_named = settings->has_steering ? MAX_STEERED : 1;
    Named *named = allocate_uncleared(arena, (size_t)rows, most_named * sizeof(Named));
    search->next = allocate_uncleared(arena, (size_t)rows, sizeof(NextTokens));
    // One more than the beam, since the precise logits may change their order.
    int wanted = settings->beam + 1;
    Choice *choices = allocate_uncleared(arena, (size_t)rows, wanted * sizeof(Choice));
    // At most `beam` extensions are end tokens, so twice as many leave a full live beam.
    search->extensions.capacity = 2 * settings->beam;
    search->extensions.choices =
        allocate_uncleared(arena, 2 * (size_t)settings->beam, sizeof(Choice));
    for (int row = 0; row < rows && !arena->failed; row++)
        search->next[row] = (NextTokens){.named = named + row * most_named,
                                         .best = {choices + (size_t)row * wanted, 0, wanted}};
    return !arena->failed;
}

// Nodes are made side by side, apart from their keys and values, so that a path is quick to walk.
static void add_spare_nodes(Search *search) {
    const Stack *decoder = &search->work.model->decoder;
    size_t stride = 2 * (size_t)decoder->attention_width * decoder->shape.layers + 2 * VECTOR;
    Node *nodes = allocate_uncleared(&search->arena, NODES_AT_ONCE, sizeof(Node));
    // A gap of one cache line lies between two nodes. At a stride that is a power of two, they
    // would all fall into the same few sets of the processor's cache.
    Half *keys_values = allocate_uncleared(&search->arena, NODES_AT_ONCE, stride * sizeof(Half));
    for (int index = NODES_AT_ONCE; !search->arena.failed && index-- > 0;) {
        nodes[index].keys_values = keys_values + index * stride;
        nodes[index].next = search->spare_nodes;
        search->spare_nodes = nodes + index;
    }
}

static Node *new_node(Search *search) {
    if (!search->spare_nodes)
        add_spare_nodes(search);
    Node *node = search->spare_nodes;
    if (node)
        search->spare_nodes = node->next;
    return node;
}

// Append a hypothesis: `parent`'s with one more token, or an empty one if there is no parent.
static void add_live(Search *search, Live *live, Sentence *sentence, const Row *parent,
                     Choice choice) {
    Node *node = new_node(search);
    if (!node)
        return;
    node->parent = parent ? parent->node : NULL;
    node->token = choice.token;
    node->next = sentence->nodes;
    sentence->nodes = node;
    live->rows[live->count] =
        (Row){&sentence->source, node, parent ? parent->position + 1 : 0, NULL};
    live->totals[live->count] = choice.score;
    live->sentences[live->count++] = sentence;
}

// Take sentences from the queue and encode them, a few at a time, while the batch has room.
static bool fill_batch(Search *search) {
    const Queue *queue = search->queue;
    Sentence *place = search->batch;
    while (search->batch_size < search->settings->sentences && !search->is_queue_empty) {
        int count = 0, tokens = 0;
        while (search->batch_size < search->settings->sentences && tokens < ENCODER_TOKENS) {
            Request *request = queue->take(queue->stop.context);
            if ((search->is_queue_empty = !request))
                break;
            while (place->request)
                place++;
            Source source = {.tokens = request->tokens, .length = request->length};
            *place = (Sentence){request, source, NULL, -HUGE_VAL};
            add_live(search, &search->live, place, NULL, (Choice){0});
            search->joining[count++] = &place->source;
            search->batch_size++;
            tokens += request->length;
        }
        if (search->arena.failed || (count && !encode(&search->work, search->joining, count)))
            return false;
    }
    return true;
}

static void leave_batch(Search *search, Sentence *sentence) {
    while (sentence->nodes) {
        Node *node = sentence->nodes;
        sentence->nodes = node->next;
        node->next = search->spare_nodes;
        search->spare_nodes = node;
    }
    free_arena(&sentence->source.arena);
    sentence->request = NULL;
    search->batch_size--;
}

// The mean log-probability of a token, less a penalty for being too short.
static double rank_of(const Settings *settings, const Request *request, float total, int length) {
    double shortfall = log(settings->length_ratio * request->length / (length + 1));
    return (double)total / (length + 1) -
           settings->length_penalty * (shortfall > 0 ? shortfall : 0);
}

// The tokens that a hypothesis has chosen; less than 0 while it still has forced ones to come.
static int length_of(const Search *search, const Row *row) {
    return row->position - search->settings->forced_count;
}

static void add_finished(Search *search, Sentence *sentence, const Row *row, float total) {
    const Settings *settings = search->settings;
    int length = length_of(search, row);
    Finished *finished = malloc(sizeof(Finished) + (size_t)length * sizeof(int32_t));
    if (!finished) {
        search->arena.failed = true;
        return;
    }
    finished->rank = rank_of(settings, sentence->request, total, length);
    finished->log_probability = total;
    finished->length = length;
    const Node *node = row->node;
    for (int position = length; position-- > 0; node = node->parent)
        finished->tokens[position] = node->token;

    Finished **place = &sentence->request->finished;
    while (*place && (*place)->rank >= finished->rank)
        place = &(*place)->next;
    finished->next = *place;
    *place = finished;
    const Finished *last_wanted = sentence->request->finished;
    for (int count = 1; last_wanted && count < settings->n_best; count++)
        last_wanted = last_wanted->next;
    if (settings->beam == 1) // greedy search ends with its first result
        sentence->rank_to_beat = HUGE_VAL;
    else if (last_wanted)
        sentence->rank_to_beat = last_wanted->rank;
}

// Return the logarithm of what a row's probabilities add up to, once its votes have raised them.
static float log_voted_sum(const NextTokens *next) {
    double raised = 0;
    for (int index = 0; index < next->named_count; index++)
        raised += next->named[index].vote * exp(next->named[index].score);
    return (float)log1p(raised);
}

// Find the best ways to go on from a sentence's live hypotheses, the rows from `first` to `end`.
static void choose_extensions(Search *search, int first, int end) {
    const Live *live = &search->live;
    const Rules *rules = &search->settings->rules;
    int length = length_of(search, live->rows + first);
    bool may_end = length > 0, may_go_on = length < live->sentences[first]->request->limit;
    search->extensions.count = 0;
    for (int row = first; row < end; row++) {
        const NextTokens *next = search->next + row;
        float total = live->totals[row] - (next->named_count ? log_voted_sum(next) : 0);
        bool is_end_named = false;
        for (int index = 0; index < next->named_count; index++) {
            Named named = next->named[index];
            bool is_end = named.token == rules->end;
            float score = named.score + log1pf(named.vote);
            if (is_end ? may_end : may_go_on && is_allowed(rules, live->rows + row, named.token))
                offer(&search->extensions, (Choice){total + score + named.bonus, named.token, row});
            is_end_named |= is_end;
        }
        if (may_end && !is_end_named)
            offer(&search->extensions, (Choice){total + next->end_score, rules->end, row});
        for (int index = 0; index < next->best.count && may_go_on; index++) {
            Choice choice = next->best.choices[index];
            offer(&search->extensions, (Choice){total + choice.score, choice.token, row});
        }
    }
}

// Return whether a better hypothesis of this step ends with the same few tokens as `choice` would.
// The two will most likely go on alike, and so the worse one cannot catch up.
static bool is_shadowed(const Search *search, const Choice *choice) {
    const Row *rows = search->live.rows;
    for (const Choice *better = search->extensions.choices; better < choice; better++) {
        const Node *one = rows[better->row].node, *other = rows[choice->row].node;
        int alike = better->token == choice->token;
        for (; alike && alike < SHARED_ENDING && one->parent && one->token == other->token;
             alike++) {
            one = one->parent;
            other = other->parent;
        }
        if (alike == SHARED_ENDING)
            return true;
    }
    return false;
}

// Finish or extend a sentence's hypotheses. Return whether any is still live.
static bool advance(Search *search, int first, int end) {
    const Settings *settings = search->settings;
    const Row *rows = search->live.rows;
    Sentence *sentence = search->live.sentences[first];
    if (length_of(search, rows + first) < 0) {
        Choice forced = {0, settings->forced[rows[first].position], first};
        add_live(search, &search->extended, sentence, rows + first, forced);
        return true;
    }
    choose_extensions(search, first, end);
    const Choice *choices = search->extensions.choices;
    int count = search->extensions.count, end_token = settings->rules.end;

    float leader = RULED_OUT; // the best that is not finished
    for (int index = count; index-- > 0;)
        leader = choices[index].token == end_token ? leader : choices[index].score;
    while (count && choices[count - 1].score <= leader - settings->rules.margin)
        count--;
    for (int index = 0; index < smaller(count, settings->beam); index++)
        if (choices[index].token == end_token)
            add_finished(search, sentence, rows + choices[index].row, choices[index].score);

    int kept = 0;
    for (int index = 0; index < count && kept < settings->beam; index++) {
        // A hypothesis is given two more tokens for free, such as a full stop and the end. An exact
        // search asks only whether the best one could then win; a pruned search asks it of each.
        float total = isinf(settings->rules.margin) ? leader : choices[index].score;
        bool could_win =
            (double)total / (length_of(search, rows + first) + 3) > sentence->rank_to_beat;
        if (choices[index].token == end_token || !could_win)
            continue;
        kept++;
        // Steering may go by more than the last few tokens.
        if (isinf(settings->rules.margin) || sentence->request->steering ||
            !is_shadowed(search, choices + index))
            add_live(search, &search->extended, sentence, rows + choices[index].row,
                     choices[index]);
    }
    return kept > 0;
}

static bool ask_steering(Search *search) {
    const Live *live = &search->live;
    int count = 0;
    for (int row = 0; row < live->count && search->settings->has_steering; row++) {
        const Request *request = live->sentences[row]->request;
        const float *state = search->work.x + (size_t)row * search->work.model->padded_width;
        search->next[row].named_count = 0;
        if (request->steering && length_of(search, live->rows + row) >= 0)
            search->steered[count++] =
                (Steered){request, live->rows + row, state, search->next + row};
    }
    return !count || search->queue->steer(search->queue->stop.context, search->steered, count);
}

static bool step(Search *search) {
    Live live = search->live;
    const Rules *rules = &search->settings->rules;
    if (!decode(&search->work, live.rows, live.count) || !ask_steering(search) ||
        !find_next_tokens(&search->work, live.rows, live.count, rules, search->logits,
                          search->next))
        return false;
    search->extended.count = 0;
    for (int first = 0, end = 0; first < live.count; first = end) {
        while (end < live.count && live.sentences[end] == live.sentences[first])
            end++;
        if (!advance(search, first, end)) {
            leave_batch(search, live.sentences[first]);
            search->queue->count_finished(search->queue->stop.context);
        }
    }
    search->live = search->extended;
    search->extended = live;
    return !search->arena.failed;
}

bool search(const Model *model, const Settings *settings, const Queue *queue) {
    Search search = {.settings = settings, .queue = queue};
    bool is_sound = prepare(&search, model) && fill_batch(&search);
    while (is_sound && search.batch_size) {
        is_sound = step(&search);
        // Wait for a quarter of the places, so that the encoder too gets many rows at once.
        if (is_sound && 4 * search.batch_size <= 3 * settings->sentences)
            is_sound = fill_batch(&search);
    }
    for (int place = 0; search.batch && place < settings->sentences; place++)
        free_arena(&search.batch[place].source.arena);
    free_arena(&search.arena);
    return is_sound;
}

void free_finished(Request *request) {
    while (request->finished) {
        Finished *finished = request->finished;
        request->finished = finished->next;
        free(finished);
    }
}
