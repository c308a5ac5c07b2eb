//! Routes for blocks.

use std::sync::Arc;

use axum::{Json, extract::State};
use sotto_api::{
    ApiError, Block, BlockQuery, BlockSummary, Blocks, BlocksQuery, ErrorCode, MAX_PAGE, Proposal,
};
use sotto_types::Height;

use super::{
    Api,
    extract::{DEFAULT_PAGE, Options, Parameter, Refusal, Reply, page_size},
};
use crate::records::{self, KnownBlock};

/// A page of committed blocks, the newest first.
#[utoipa::path(
    get, path = "/v1/blocks", params(BlocksQuery),
    responses((status = 200, body = Blocks), (status = 400, body = ApiError)),
)]
pub(super) async fn list(
    State(api): State<Arc<Api>>,
    Options(page): Options<BlocksQuery>,
) -> Reply<Blocks> {
    let size = page_size(page.limit, DEFAULT_PAGE)?;
    let in_flight = api.replica.ask(move |state| {
        let end = state.replica.committed_height().next();
        let heights = (0..page.before.map_or(end, |before| before.min(end)).0).rev().take(size);
        heights.map(Height).map(|height| (height, state.block(height))).collect::<Vec<_>>()
    });
    let (in_flight, genesis) = (in_flight.await?, genesis(&api));
    let blocks: Vec<_> = (api.read(move |history| {
        let summary = |(height, known): (_, Option<KnownBlock>)| match known {
            _ if height == Height(0) => Ok(Some(genesis.clone())),
            Some(known) => Ok(Some(known.summary())),
            None => Ok(history.outline(height)?.map(records::outline)),
        };
        in_flight.into_iter().map(summary).filter_map(Result::transpose).collect()
    }))
    .await?;
    let next = blocks.last().map(|oldest| oldest.height).filter(|height| *height > Height(0));
    Ok(Json(Blocks { blocks, next }))
}

/// One committed block, with its transactions. Height 0 is the genesis.
#[utoipa::path(
    get, path = "/v1/blocks/{height}", params(("height" = u64, Path), BlockQuery),
    responses((status = 200, body = Block), (status = "4XX", body = ApiError)),
)]
pub(super) async fn block(
    State(api): State<Arc<Api>>,
    Parameter(height): Parameter<Height>,
    Options(page): Options<BlockQuery>,
) -> Reply<Block> {
    let size = page.limit.map_or(Ok(usize::MAX), |_| page_size(page.limit, MAX_PAGE))?;
    if height == Height(0) {
        return Ok(Json(Block { summary: genesis(&api), transactions: Vec::new() }));
    }
    let in_flight = api.replica.ask(move |state| state.block(height)).await?;
    let start = page.offset.unwrap_or(0);
    let end = start.saturating_add(size);
    let block = api.read(move |history| {
        if let Some(known) = in_flight {
            let positions = start..end.min(known.block().payload().len());
            let transactions = positions.map(|position| known.transaction(position)).collect();
            return Ok(Some(Block { summary: known.summary(), transactions }));
        }
        let Some(outline) = history.outline(height)? else { return Ok(None) };
        let found = history.transactions_in(&outline, start..end)?;
        let transactions = found.into_iter().map(records::archived).collect();
        Ok(Some(Block { summary: records::outline(outline), transactions }))
    });
    let unknown = || {
        Refusal::new(ErrorCode::NotFound, format!("this node has not committed block {height} yet"))
    };
    block.await?.map(Json).ok_or_else(unknown)
}

/// Up to 100 blocks that are proposed but not committed, the latest round first.
#[utoipa::path(get, path = "/v1/proposals", responses((status = 200, body = Vec<Proposal>)))]
pub(super) async fn proposals(State(api): State<Arc<Api>>) -> Reply<Vec<Proposal>> {
    let proposals = api.replica.ask(|state| {
        let latest = state.replica.proposals().take(MAX_PAGE);
        latest.map(|(block, certified)| records::proposal(block, certified)).collect()
    });
    Ok(Json(proposals.await?))
}

fn genesis(api: &Api) -> BlockSummary {
    let summary = KnownBlock::Committed(api.facts.chain.genesis.clone()).summary();
    BlockSummary { state_root: Some(api.facts.genesis_root), ..summary }
}
