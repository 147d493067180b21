//! The support agent's tools, and the rule that a manager approves large refunds.

use ptc_host::{Approval, Call, Decision, Registry, RegistryError, Request, Runtime, RuntimeBuilder, Tool, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The largest refund that needs no approval.
const SMALL_CENTS: u64 = 5000;

/// Who is asking. It comes from the request, never from the model.
pub(crate) struct Customer(pub(crate) String);

#[derive(Serialize, JsonSchema)]
struct Order {
    id: String,
    item: &'static str,
    cents: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Refund {
    /// The id of one of the customer's orders.
    order: String,
    cents: u64,
}

fn orders(call: &Call) -> Result<Vec<Order>, ToolError> {
    let Customer(name) = call.context().ok_or("no customer")?;
    let order = |(item, cents)| Order { id: format!("{name}-{item}"), item, cents };
    Ok([("kettle", 3500), ("oven", 42_000)].map(order).into())
}

async fn refund(Refund { order, cents }: Refund, call: Call) -> Result<String, ToolError> {
    let paid = orders(&call)?.into_iter().find(|own| own.id == order).ok_or("the customer has no such order")?.cents;
    if cents > paid {
        return Err(format!("the order cost only {paid} cents").into());
    }
    // This line stands for the request to a payment service, which would get the key too.
    println!("refunded {cents} for {order} with key {}", call.idempotency_key());
    Ok(format!("refunded {cents} cents"))
}

pub(crate) fn builder() -> Result<RuntimeBuilder, RegistryError> {
    let tools = Registry::new();
    tools.add(Tool::new("orders", "The customer's orders.", async |(), call| orders(&call)).read_only())?;
    tools.add(Tool::new("refund", "Pays back all or part of an order.", refund))?;
    let policy = async |request: Request| match request.tool().name() {
        "refund" if request.arguments()["cents"].as_u64().is_none_or(|cents| cents > SMALL_CENTS) => {
            Decision::AskBecause(format!("a refund of more than {SMALL_CENTS} cents"))
        }
        _ => Decision::Allow,
    };
    Ok(Runtime::builder().tools(tools).policy(policy).approver(async |_| Approval::Later))
}
